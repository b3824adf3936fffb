from recaudit import audit

audit(
    histories="events.parquet",  # Everyone's interactions, with timestamps.
    trained_until="2024-03-01",  # When the model's training data ends.
    recommendations="nightly.csv",  # Lists for the users whom the model knows.
    cold_start="fallback.csv",  # What the web tier shows to anyone else.
    missing="fallback",
    out="audit",
)
