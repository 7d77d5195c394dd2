"""What an agent did: the steps of its transcripts, the facts that they give, and where two of them part."""
