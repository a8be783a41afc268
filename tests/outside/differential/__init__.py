"""The same requests go to kube-apiserver and to listwatch, and the answers must agree.

steps.py is the language of the tables, play.py sends a row, relations.py makes two servers'
answers comparable, and each test_*.py is the tables of one topic.
"""
