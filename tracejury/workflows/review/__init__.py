"""People's labels: the queue, audits, who may see what, and learning from the labels."""
