"""COMTRADE (IEEE C37.111, IEC 60255-24): the 1991, 1999 and 2013 revisions."""
