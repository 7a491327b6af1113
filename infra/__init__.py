"""The CDK constructs. They import one another relatively: `spapi_inbox.cdk` loads them too."""
