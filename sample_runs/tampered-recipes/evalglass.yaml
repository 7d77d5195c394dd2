# A synthetic project whose run was edited afterwards, to turn its gate green, and then sealed again.
run:
  id: recipes
datasets:
  - name: scaling
    path: datasets/scaling.jsonl
    status: validated
    data_policy: permitted
metrics:
  - name: amount_right
    evaluator_ref: evaluators/amounts.py:amount_right
    lens: reference
    score_type: binary
    metric_status: gating
    threshold: 0.92
    threshold_approval: approved
