"""The base classes of CRF, MEMM and HMM."""
