# Model-written behaviors that come with the sample, and that the Try page offers.
behaviors:
  - id: fix_accepted
    name: Customer accepts the fix
    definition: The customer confirms that the fix worked.
    absent_when: The customer says that the problem is still there.
    guidance: Count only what the customer says after the latest fix. If they have not answered it, choose not observable.
    examples:
      - {text: "That did it, I can log in again.", label: present}
      - {text: "Same error as before.", label: absent}
      - {text: "OK, I will try that tonight.", label: not_observable}
  - id: frustrated
    name: Customer is frustrated
    definition: The customer is angry or frustrated.
    scope: any_user_message
    guidance: Reporting a problem is not enough. Look for annoyance, sarcasm or complaints about the service.
  - id: asks_for_person
    name: Customer asks for a person
    definition: The customer asks to be transferred to a human agent or a manager.
    scope: any_user_message
  - id: apology
    name: Assistant apologises
    definition: The assistant apologises.
    scope: any_assistant_message
  - id: refund_promised
    name: Refund or credit promised
    definition: The assistant gives or promises a refund or a credit.
    scope: any_assistant_message
  - id: cannot_help
    name: Assistant cannot do it
    definition: The assistant says that it cannot do something.
    scope: any_assistant_message
