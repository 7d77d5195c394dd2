# A synthetic project: an assistant that tells customers when their parcel comes.
run:
  id: parcels
datasets:
  - name: questions
    path: datasets/questions.jsonl
    status: validated
    data_policy: permitted
metrics:
  - name: right_day
    evaluator_ref: evaluators/days.py:right_day
    lens: reference
    score_type: binary
    metric_status: gating
    threshold: 0.75
    threshold_approval: approved
    display:
      description: The customer learns the one day on which the parcel comes.
