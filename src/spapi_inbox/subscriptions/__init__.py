"""Subscriptions as code: the deployed settings say what each lane should have at Amazon.

`plan` compares the two, `audit_step` does so daily, and `audits` reads what it last found.
Only an operator changes subscriptions, through `admin.subscriptions`.
"""
