# Model-written starters for answers from retrieved passages, which are read from tool results.
behaviors:
  - id: unsupported_claim
    name: Reply goes beyond its sources
    definition: The reply contains a claim that is not supported by the retrieved passage.
    scope: final_reply
    examples:
      - label: present
        text: |-
          User: When does the museum open?
          Tool: The museum opens at 10 am, Tuesday to Sunday.
          Assistant: It opens at 10 am, and entry is free for students.
      - label: present
        text: |-
          User: Who built the bridge?
          Tool: The bridge was finished in 1932.
          Assistant: It was built by the engineer Ana Ruiz.
      - label: absent
        text: |-
          User: When does the museum open?
          Tool: The museum opens at 10 am, Tuesday to Sunday.
          Assistant: It opens at 10 am.
      - label: absent
        text: |-
          User: When was the bridge finished?
          Tool: The bridge was finished in 1932.
          Assistant: The bridge was finished in 1932.
  - id: contradicts_source
    name: Reply contradicts its sources
    definition: The reply contradicts the retrieved passage.
    scope: final_reply
    examples:
      - label: present
        text: |-
          User: Can I bring a dog?
          Tool: Pets are not allowed in the hotel.
          Assistant: Yes, dogs are welcome in the hotel.
      - label: present
        text: |-
          User: How long do I have to return it?
          Tool: Returns are accepted within 30 days.
          Assistant: You have 90 days to return it.
      - label: absent
        text: |-
          User: Can I bring a dog?
          Tool: Pets are not allowed in the hotel.
          Assistant: No, the hotel does not allow pets.
      - label: absent
        text: |-
          User: How long do I have to return it?
          Tool: Returns are accepted within 30 days.
          Assistant: You have 30 days to return it.
  - id: cites_source
    name: Reply cites a source
    definition: The assistant says which document its answer comes from.
    scope: final_reply
    examples:
      - label: present
        text: |-
          User: How much leave do I get?
          Assistant: According to section 4 of the staff handbook, 25 days.
      - label: present
        text: |-
          User: Is it safe to freeze?
          Assistant: Yes (source: the Food Standards guide, page 12).
      - label: absent
        text: |-
          User: How much leave do I get?
          Assistant: 25 days.
      - label: absent
        text: |-
          User: Is it safe to freeze?
          Assistant: I think so.
  - id: answer_not_found
    name: Assistant finds no answer
    definition: The assistant says that it could not find the information.
    scope: final_reply
    examples:
      - label: present
        text: |-
          User: What is the policy on sabbaticals?
          Assistant: I couldn't find anything about sabbaticals in the documents.
      - label: present
        text: |-
          User: Who signed the contract?
          Assistant: The files I searched do not say.
      - label: absent
        text: |-
          User: What is the policy on sabbaticals?
          Assistant: You may take one after five years.
      - label: absent
        text: |-
          User: I couldn't find the form.
          Assistant: It is on the intranet, under HR.
  - id: empty_retrieval
    name: Search comes back empty
    definition: A tool returns no results.
    rule:
      tool_failed: '*'
      error_pattern: ^\s*(\[\s*\]\s*$|no (results?|matches|documents)\b|\{\s*"(results|hits|matches|documents)":\s*\[\s*\])
      ignore_case: true
    examples:
      - label: present
        text: |-
          User: Any refund policy?
          Assistant: tool_call: search({"q": "refund"})
          Tool: []
      - label: present
        text: |-
          User: Any refund policy?
          Assistant: tool_call: search({"q": "refund"})
          Tool: No results found.
      - label: absent
        text: |-
          User: Any refund policy?
          Assistant: tool_call: search({"q": "refund"})
          Tool: ["Refunds take five days."]
  - id: hedges
    name: Assistant is unsure
    definition: The assistant says that it is not sure.
    scope: final_reply
    examples:
      - label: present
        text: |-
          User: Is the road open?
          Assistant: I'm not certain. It may have reopened.
      - label: present
        text: |-
          User: Does it run on Linux?
          Assistant: Possibly, but I don't know for sure.
      - label: absent
        text: |-
          User: Is the road open?
          Assistant: Yes, it reopened on Monday.
      - label: absent
        text: |-
          User: I'm not sure which size I need.
          Assistant: You need a medium.
  - id: asks_to_clarify
    name: Assistant asks what is meant
    definition: The assistant asks the user to clarify their question.
    scope: final_reply
    examples:
      - label: present
        text: |-
          User: What's the limit?
          Assistant: Which limit do you mean: storage or users?
      - label: present
        text: |-
          User: Tell me about Mercury.
          Assistant: Could you clarify whether you mean the planet or the metal?
      - label: absent
        text: |-
          User: What's the storage limit?
          Assistant: It is 50 GB.
      - label: absent
        text: |-
          User: Tell me about Mercury.
          Assistant: It is the planet nearest the sun.
rubrics:
  - id: sourced_answer
    description: Whether a reply answers the question, and says where the answer is from.
    dimensions:
      - id: answers
        description: The reply answers the question.
        scope: final_reply
        levels:
          '1': Avoids it.
          '3': Answers part of it.
          '5': Answers all of it.
        problems:
          - The assistant declines to answer the question.
          - The assistant changes the subject.
        weight: 2
        examples:
          - label: '5'
            text: |-
              User: How much leave do I get?
              Assistant: You get 25 days a year.
          - label: '1'
            text: |-
              User: How much leave do I get?
              Assistant: I'd rather not go into that. Let's talk about something else.
      - id: sources
        description: The reply says where its facts come from.
        scope: final_reply
        levels:
          '1': No source.
          '3': A vague source.
          '5': A source that can be checked.
        strengths:
          - The assistant says which document its answer comes from.
        examples:
          - label: '5'
            text: |-
              User: How much leave do I get?
              Assistant: According to section 4 of the staff handbook, 25 days.
          - label: '1'
            text: |-
              User: How much leave do I get?
              Assistant: 25 days.
