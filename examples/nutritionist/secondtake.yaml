tasks:
  nutritionist:
    steps:
      - name: advice
        system: &coach >-
          You are a nutrition coach. Write in {{ language }}, in at most five sentences. Use only the figures and meals
          that the client gave, and do not diagnose.
        prompt: |
          The client is {{ age }} years old, {{ height_cm }} cm tall and weighs {{ weight_kg }} kg.
          This week's meals:
          {% for day, eaten in meals.items() %}
          - {{ day }}: {{ eaten | join("; ") }}
          {% endfor %}
          {% if question %}
          The client asks: {{ question }}
          {% endif %}
          Give advice on the client's eating habits.

      - name: analysis
        system: *coach
        prompt: |
          This week's meals: {{ meals }}
          Advice so far: {{ advice }}
          Analyse the nutrients: which of carbohydrate, protein, fat, fibre and sodium are too high or too low,
          and because of which meals?

      - name: improvements
        system: *coach
        prompt: |
          Nutrient analysis: {{ analysis }}
          Name three specific improvements, each with what to eat in place of what.

      - name: recommended_meals
        system: *coach
        prompt: |
          The client is {{ age }} years old, {{ height_cm }} cm tall and weighs {{ weight_kg }} kg.
          Improvements to make: {{ improvements }}
          Recommend tomorrow's breakfast, lunch and dinner.
    # Four steps, twice, need more than the default two minutes on a slow model.
    deadline: 300
