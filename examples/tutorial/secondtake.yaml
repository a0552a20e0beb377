models:
  scripted: {provider: openai, model: gpt-6-luna, base_url: "http://127.0.0.1:8099/v1"}
tasks:
  campus:
    steps:
      - system: You are a university help desk. Answer briefly.
    retrieve: {folder: documents, filters: {year: 2026}}
