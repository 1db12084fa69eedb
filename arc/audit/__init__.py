"""`arc check`: was every change on this branch approved?"""
