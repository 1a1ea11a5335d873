"""Deep sparse representation-based classification, and DSC-SRC, which shares its network."""
