# With no `models`, Secondtake uses OpenAI and then Claude, for whichever of OPENAI_API_KEY and
# ANTHROPIC_API_KEY are set. With neither, `ask` and `up` use a small embedded model.
#
# models:
#   gpt: {provider: openai, model: gpt-6-luna}
#   claude: {provider: anthropic, model: claude-haiku-5-5}

tasks:
  assistant:
    steps:
      - name: answer
        system: Answer briefly and exactly, in the language of the question.
        prompt: "{{ question }}"
    # An answer under either threshold gets a second take. These are the defaults.
    criteria:
      relevance: {threshold: 3.0, weight: 0.7} # 1-5
      faithfulness: {threshold: 0.6, weight: 0.3} # 0-1
