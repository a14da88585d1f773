"""The default scorer: an entailment model on this machine, in a child process."""
