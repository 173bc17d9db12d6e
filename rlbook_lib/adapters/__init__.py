"""Between an environment and an agent: spaces, copies, vectorisation and normalisation."""
