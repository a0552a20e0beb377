tasks:
  campus:
    steps:
      - name: answer
        system: You are a university help desk. Answer briefly, in the language of the question.
        prompt: |
          Answer the student's question in one or two full sentences.
          Question: {{ question }}
    # With nothing to cite, a model would make the rules up.
    require_documents: true
    stream: live
    # The rules are the same for every student. Embeddings are used if the `embeddings` extra is installed.
    cache: {shared: true, similar: embeddings}
