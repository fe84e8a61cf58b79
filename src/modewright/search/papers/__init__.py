"""The `methods` of Schrum and Miikkulainen (2008, 2012), and their `mutation` operators."""
