from spapi_inbox.events.schemas import MODELS, schema_path, schema_text

if __name__ == "__main__":
    for model in MODELS:
        schema_path(model).write_text(schema_text(model), encoding="utf-8")
