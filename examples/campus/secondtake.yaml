tasks:
  campus:
    steps:
      - name: answer
        system: You are a university help desk. Answer briefly, in the language of the question.
        prompt: |
          Answer the student's question in one or two full sentences.
          Question: {{ question }}
    # When the search finds nothing, the task abstains: a model would make the rules up.
    retrieve: {folder: documents, keep: 3}
    stream: live
    # The rules are the same for every student. Embeddings are used if the `embeddings` extra is installed.
    cache: {shared: true, similar: embeddings}
