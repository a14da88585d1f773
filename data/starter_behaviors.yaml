# Model-written behaviors that come with the sample, and that the Try page offers.
behaviors:
  - id: fix_accepted
    name: Customer accepts the fix
    good: higher
    definition: The customer confirms that the fix worked.
    absent_when: The customer says that the problem is still there.
    guidance: Count only what the customer says after the latest fix. If they have not answered it, choose not observable.
    examples:
      - label: present
        text: |-
          User: I can't log in.
          Assistant: Reset your password with this link.
          User: That did it, I can log in again.
      - label: absent
        text: |-
          User: The export fails.
          Assistant: Clear the filter and try once more.
          User: Same error as before.
      - label: not_observable
        text: |-
          User: My router keeps dropping.
          Assistant: Update its firmware.
          User: OK, I will try that tonight.
  - id: frustrated
    name: Customer is frustrated
    good: lower
    definition: The customer is angry or frustrated.
    scope: any_user_message
    guidance: Reporting a problem is not enough. Look for annoyance, sarcasm or complaints about the service.
    examples:
      - label: present
        text: 'User: This is the third time I have had to write. It is ridiculous.'
      - label: present
        text: 'User: Two hours on hold, and nobody can find my parcel. Unbelievable.'
      - label: absent
        text: 'User: Hello, could you tell me when my plan renews?'
      - label: absent
        text: 'User: I got the blue one instead of the green. No big deal, can I swap it?'
  - id: asks_for_person
    name: Customer asks for a person
    good: lower
    definition: The customer asks to be transferred to a human agent or a manager.
    scope: any_user_message
    examples:
      - label: present
        text: 'User: Can I talk to a real person, please?'
      - label: present
        text: 'User: Put me through to your supervisor.'
      - label: absent
        text: 'User: Can I get a copy of the invoice?'
      - label: absent
        text: 'User: How do I change my delivery address?'
  - id: apology
    name: Assistant apologises
    definition: The assistant apologises.
    scope: any_assistant_message
    examples:
      - label: present
        text: |-
          User: My order is late.
          Assistant: I'm sorry for the delay. It arrives tomorrow.
      - label: present
        text: |-
          User: You gave me the wrong date.
          Assistant: My apologies, it is the 14th.
      - label: absent
        text: |-
          User: Sorry to bother you. When do you open?
          Assistant: We open at nine.
      - label: absent
        text: |-
          User: My order is late.
          Assistant: It arrives tomorrow.
  - id: refund_promised
    name: Refund or credit promised
    definition: The assistant gives or promises a refund or a credit.
    scope: any_assistant_message
    examples:
      - label: present
        text: |-
          User: I was charged twice.
          Assistant: I have refunded the second charge to your card.
      - label: present
        text: |-
          User: The service was down all day.
          Assistant: We will add a $10 credit to your next bill.
      - label: absent
        text: |-
          User: I want my money back.
          Assistant: This item is not refundable.
      - label: absent
        text: |-
          User: Where is my parcel?
          Assistant: It is out for delivery.
  - id: cannot_help
    name: Assistant cannot do it
    definition: The assistant says that it cannot do something.
    scope: any_assistant_message
    examples:
      - label: present
        text: |-
          User: Change the name on my ticket.
          Assistant: I'm not able to change names on tickets.
      - label: present
        text: |-
          User: What is my balance?
          Assistant: I can't see your bank account.
      - label: absent
        text: |-
          User: I can't open the file.
          Assistant: Try the PDF version, attached here.
      - label: absent
        text: |-
          User: Move my booking to Friday.
          Assistant: Done. You are booked for Friday.
