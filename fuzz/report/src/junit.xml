<?xml version="1.0" encoding="UTF-8"?>
{% set known = cards|selectattr("is_known")|list|length %}
<testsuites>
  <testsuite name="mirdiff" tests="{{ cards|length + 1 }}" failures="{{ cards|length - known }}" errors="0" skipped="{{ known }}" time="{{ record.seconds|round(3) }}">
    <testcase classname="mirdiff" name="run" time="{{ record.seconds|round(3) }}">
      <system-out>{{ record.functions }} functions, {{ record.changed }} changed, {{ record.conclusive }} conclusive</system-out>
    </testcase>
    {% for card in cards %}
    <testcase classname="mirdiff.{{ card.pass }}" name="{{ card.signature }}">
      {% if card.is_known %}
      <skipped message="a known {{ card.kind }}"/>
      {% else %}
      <failure type="{{ card.kind }}" message="{{ card.kind }} in the {{ card.subject }}">{{ card.text }}</failure>
      {% endif %}
    </testcase>
    {% endfor %}
  </testsuite>
</testsuites>
