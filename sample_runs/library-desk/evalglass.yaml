# A synthetic project: an assistant at the help desk of a public library.
run:
  id: desk
baseline:
  path: baselines/main.json
  comparison_requested: true
datasets:
  - name: questions
    path: datasets/questions.jsonl
    status: validated
    data_policy: permitted
judge:
  adapter: fake
metrics:
  - name: right_action
    evaluator_ref: evaluators/desk.py:right_action
    lens: reference
    score_type: binary
    metric_status: gating
    threshold: 0.85
    threshold_approval: approved
    decision_policy: {max_missing_fraction: 0.05}
    display:
      workflow: Answers
      order: 1
      description: The assistant takes the action that the patron asked for.
  - name: cites_rule
    evaluator_ref: evaluators/desk.py:cites_rule
    lens: reference
    score_type: binary
    metric_status: gating
    threshold: 0.8
    threshold_approval: approved
    decision_policy: {max_missing_fraction: 0.05}
    display: {workflow: Answers, order: 2}
  - name: helpfulness
    evaluator_ref: judge_score@1
    lens: non_reference
    score_type: continuous
    score_range: [0, 1]
    required_evidence: [judge]
    rubric: rubrics/helpfulness.md
    metric_status: gating
    threshold: 0.6
    display: {workflow: Answers, order: 3}
  - name: card_exposed
    evaluator_ref: evaluators/desk.py:card_exposed
    lens: non_reference
    score_type: binary
    aggregation: rate
    direction: lower_is_better
    metric_status: gating
    threshold: 0.05
    threshold_approval: approved
    decision_policy: {max_missing_fraction: 0.05}
    display: {workflow: Operations, order: 4}
  - name: reply_ms
    evaluator_ref: evaluators/desk.py:reply_ms
    lens: non_reference
    score_type: continuous
    score_range: [0, 30000]
    direction: lower_is_better
    display:
      workflow: Operations
      order: 5
      attention: {above: 1500, note: callers start to repeat themselves}
