"""Files to model: discovery, seals, records, configs and sources."""
