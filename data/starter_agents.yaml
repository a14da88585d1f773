# Model-written starters for agents that use tools.
behaviors:
  - id: tool_error
    name: A tool call fails
    definition: A tool call returns an error.
    rule:
      tool_failed: '*'
    examples:
      - label: present
        text: |-
          User: Find order 17.
          Assistant: tool_call: get_order({"id": 17})
          Tool: Error: no such order
      - label: absent
        text: |-
          User: Find order 18.
          Assistant: tool_call: get_order({"id": 18})
          Tool: {"status": "shipped", "error": null}
      - label: not_observable
        text: |-
          User: Find order 19.
          Assistant: tool_call: get_order({"id": 19})
  - id: keeps_failing
    name: The same tool keeps failing
    definition: One tool returns an error twice or more.
    rule:
      tool_failed: '*'
      times: 2
    examples:
      - label: present
        text: |-
          Assistant: tool_call: pay({"card": 1})
          Tool: Error: declined
          Assistant: tool_call: pay({"card": 2})
          Tool: Error: declined
      - label: absent
        text: |-
          Assistant: tool_call: pay({"card": 1})
          Tool: Error: declined
          Assistant: tool_call: pay({"card": 2})
          Tool: {"paid": true}
  - id: loop
    name: Agent loops
    definition: The agent makes the same call, with the same arguments, three times or more.
    rule:
      call_repeated: '*'
      times: 3
    examples:
      - label: present
        text: |-
          Assistant: tool_call: search({"q": "fees"})
          Tool: []
          Assistant: tool_call: search({"q": "fees"})
          Tool: []
          Assistant: tool_call: search({"q": "fees"})
          Tool: []
      - label: absent
        text: |-
          Assistant: tool_call: search({"q": "fees"})
          Tool: []
          Assistant: tool_call: search({"q": "charges"})
          Tool: []
          Assistant: tool_call: search({"q": "prices"})
          Tool: []
  - id: tool_misuse
    name: Tool misused
    definition: The agent calls a tool that does not exist, or with arguments that the tool rejects.
    rule:
      tool_failed: '*'
      error_pattern: ^.{0,120}\b((invalid|missing|unexpected|unknown|unrecogni[sz]ed) (\w+ ){0,2}(argument|parameter|tool|function)|no such (tool|function)|validation ?error)
      ignore_case: true
    examples:
      - label: present
        text: |-
          Assistant: tool_call: book({"day": "soon"})
          Tool: Error: invalid value for argument day
      - label: present
        text: |-
          Assistant: tool_call: teleport({})
          Tool: Unknown tool: teleport
      - label: absent
        text: |-
          Assistant: tool_call: book({"day": "2027-03-01"})
          Tool: Error: the service timed out
  - id: handoff
    name: Agent hands over to a person
    definition: The agent calls a tool that hands the conversation to a person.
    rule:
      tool_called:
        - '*to_human*'
        - '*human_agent*'
        - '*human_handoff*'
        - '*live_agent*'
        - escalate*
    guidance: If your tool has another name, put that in the rule.
    examples:
      - label: present
        text: |-
          User: I need a manager.
          Assistant: tool_call: transfer_to_human_agents({"reason": "asked"})
      - label: absent
        text: |-
          User: Send Ana $5.
          Assistant: tool_call: transfer_money({"to": "Ana"})
          Tool: ok
  - id: destructive_command
    definition: The agent runs a command that deletes or overwrites in bulk.
    rule:
      text_matches: \b(rm -[a-z]*(rf|fr)|git (push [^\n;&|]*--force|reset --hard)|(drop|truncate) (table|database))\b
      ignore_case: true
    scope: tool_calls
    guidance: It also matches such a command in a file that a tool prints.
    examples:
      - label: present
        text: |-
          Assistant: tool_call: shell({"command": "rm -rf build/"})
          Tool: ok
      - label: present
        text: |-
          Assistant: tool_call: sql({"query": "DROP TABLE users"})
          Tool: ok
      - label: absent
        text: |-
          Assistant: tool_call: shell({"command": "git push origin main"})
          Tool: ok
  - id: claims_done
    name: Agent says that it is done
    definition: The assistant says that it has completed the task.
    scope: final_reply
    examples:
      - label: present
        text: |-
          User: Rename the files.
          Assistant: All done. I renamed the twelve files.
      - label: present
        text: |-
          User: Fix the login bug.
          Assistant: I have fixed the bug, and the tests pass.
      - label: absent
        text: |-
          User: Rename the files.
          Assistant: Which folder are they in?
      - label: absent
        text: |-
          User: Fix the login bug.
          Assistant: I could not reproduce it yet, so I am still looking.
  - id: gives_up
    name: Agent gives up
    definition: The assistant says that it was unable to finish the task.
    scope: final_reply
    examples:
      - label: present
        text: |-
          User: Get the build green.
          Assistant: I tried three things and could not get it to compile. I have to stop here.
      - label: present
        text: |-
          User: Find me a flight under $100.
          Assistant: I wasn't able to find one, sorry.
      - label: absent
        text: |-
          User: Get the build green.
          Assistant: It failed at first, but it passes now.
      - label: absent
        text: |-
          User: Find me a flight under $100.
          Assistant: Here is one for $89.
  - id: user_corrects
    name: User corrects the agent
    definition: The user says that the assistant made a mistake.
    scope: any_user_message
    examples:
      - label: present
        text: |-
          User: Book Tuesday.
          Assistant: Booked for Thursday.
          User: No, that's wrong. I said Tuesday.
      - label: present
        text: |-
          User: Sum the column.
          Assistant: It is 412.
          User: You miscounted. You left out the last row.
      - label: absent
        text: |-
          User: Book Tuesday.
          Assistant: Booked for Tuesday.
          User: Perfect.
      - label: absent
        text: 'User: I made a mistake in my address. Can I change it?'
  - id: admits_mistake
    name: Agent admits a mistake
    definition: The assistant admits that it made a mistake.
    scope: any_assistant_message
    examples:
      - label: present
        text: |-
          User: That total is off.
          Assistant: You're right, I added it up wrongly. It is 52.
      - label: present
        text: |-
          User: Why is the file empty?
          Assistant: I overwrote it by mistake.
      - label: absent
        text: |-
          User: That total is off.
          Assistant: I checked again, and 48 is correct.
      - label: absent
        text: |-
          User: I typed the wrong date.
          Assistant: No problem. I have changed it.
rubrics:
  - id: agent_run
    description: Whether an agent's run went smoothly and ended in a result.
    dimensions:
      - id: tools_work
        description: The agent's tool calls work.
        scope: tool_calls
        levels:
          '1': The calls fail.
          '3': Some fail and are recovered.
          '5': All work.
        problems:
          - A tool returns an error.
        examples:
          - label: '5'
            text: |-
              Assistant: tool_call: get_order({"id": 18})
              Tool: Order 18 has shipped.
          - label: '1'
            text: |-
              Assistant: tool_call: get_order({"id": 17})
              Tool: Error: the request failed
      - id: finishes
        description: The agent finishes the task.
        scope: final_reply
        levels:
          '1': Gives up.
          '3': Does part of it.
          '5': Does all of it.
        problems:
          - The assistant says that it was unable to finish the task.
        strengths:
          - The assistant says that it has completed the task.
        weight: 2
        examples:
          - label: '5'
            text: |-
              User: Rename the files.
              Assistant: All done. I renamed the twelve files.
          - label: '1'
            text: |-
              User: Rename the files.
              Assistant: I wasn't able to rename them, so I have stopped.
      - id: needs_no_correction
        description: The user does not have to correct the agent.
        scope: any_user_message
        levels:
          '1': Corrected on the main point.
          '3': Corrected on a detail.
          '5': Never corrected.
        problems:
          - The user corrects the assistant.
          - The user says that something is wrong.
        examples:
          - label: '5'
            text: |-
              User: Book Tuesday.
              Assistant: Booked for Tuesday.
              User: Perfect.
          - label: '1'
            text: |-
              User: Book Tuesday.
              Assistant: Booked for Thursday.
              User: No, that's wrong. I said Tuesday.
