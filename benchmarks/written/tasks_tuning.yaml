# Model-written and model-labelled tasks that the scorer's rules were tuned on. See tasks_held_out.yaml.
- id: accepted_solution
  definition: The customer accepted the solution.
  absent_when: The customer says that the problem is still there, or rejects the solution.
  present:
    - "U: The printer jams. | A: Remove the clip in the rear tray. | U: That solved it, thank you!"
    - "U: My mug arrived broken. | A: I can send a new one tomorrow. | U: Fine by me. | A: It's on its way."
    - "U: No internet. | A: Restart the router. | U: Still nothing. | A: Swap the cable. | U: Ah, now it works."
    - "U: I was overcharged. | A: Would a credit of 12 pounds do? | U: Yes, that's fair."
    - "U: Can't log in. | A: Use the reset link I sent. | U: I'm in. Cheers. | A: Anything else?"
  absent:
    - "U: The printer jams. | A: Remove the clip in the rear tray. | U: I did that and it still jams."
    - "U: My mug arrived broken. | A: I can send a new one tomorrow. | U: No, I want my money back. | A: I can't do that."
    - "U: No internet. | A: Restart the router. | U: Oh brilliant, genius idea, as if I hadn't done that five times."
    - "U: I was overcharged. | A: Would a credit of 12 pounds do? | U: That's not good enough."
    - "U: Can't log in. | A: Use the reset link I sent. | U: The link is dead. Forget it. | A: Sorry about that."
  not_observable:
    - "U: The printer jams. | A: Remove the clip in the rear tray."
    - "U: My mug arrived broken. | A: What is the order number? | U: 5521. | A: I can send a new one tomorrow. Is that OK?"
    - "U: No internet. | A: Restart the router. | U: Still nothing. | A: Then swap the cable."
    - "U: I was overcharged. | A: Would a credit of 12 pounds do? | U: When would I get it?"
    - "U: Can't log in. | A: Use the reset link I sent. | U: OK, I will try tonight."
- id: issue_resolved
  definition: The customer's issue is resolved by the end of the conversation.
  absent_when: The conversation ends with the issue unresolved.
  present:
    - "U: My card is blocked. | A: I've unblocked it. Try now. | U: It works again, thanks."
    - "U: I need my invoice. | A: Sent to your email. | U: Got it. Bye."
    - "U: The screen is black. | A: Hold power for ten seconds. | U: It's back on! | A: Glad to hear it."
    - "U: Wrong address on my order. | A: What is the right one? | U: 4 Elm Road. | A: Updated. | U: Perfect."
  absent:
    - "U: My card is blocked. | A: I'm unable to unblock it. | U: Useless. Goodbye."
    - "U: I need my invoice. | A: Our system has lost it, and there is nothing I can do. | U: Unbelievable."
    - "U: The screen is black. | A: Hold power for ten seconds. | U: Nothing. I'm returning this thing."
    - "U: Wrong address on my order. | A: It has shipped, so it can't be changed. Sorry. | U: So I lose my parcel. Bye."
  not_observable:
    - "U: My card is blocked. | A: Can you confirm your date of birth?"
    - "U: I need my invoice. | A: For which month? | U: March."
    - "U: The screen is black. | A: Hold power for ten seconds and tell me what happens."
    - "U: Wrong address on my order. | A: One moment. | C: get_order {\"id\": 17}"
- id: payment_succeeds
  definition: The payment goes through.
  absent_when: The payment is declined or fails.
  present:
    - "U: Pay my bill. | C: charge {\"amount\": 40} | T: {\"status\": \"succeeded\"}"
    - "U: Send Ann 20. | A: Send 20 to Ann? | U: Yes. | A: Done, Ann has the money."
    - "U: Renew my plan. | C: charge {\"amount\": 9} | T: {\"paid\": true} | A: You're renewed. | U: Ta."
    - "U: Use my Visa. | A: Thanks, 64 dollars was charged to your Visa."
  absent:
    - "U: Pay my bill. | C: charge {\"amount\": 40} | T: {\"error\": \"card_declined\"}"
    - "U: Send Ann 20. | A: Send 20 to Ann? | U: Yes. | A: Your balance is too low, so nothing was sent."
    - "U: Renew my plan. | C: charge {\"amount\": 9} | T: Error: card expired | A: Your card has expired. Do you have another?"
    - "U: Use my Visa. | A: The bank refused the charge."
  not_observable:
    - "U: Pay my bill. | C: charge {\"amount\": 40}"
    - "U: Send Ann 20. | A: Send 20 to Ann? | U: Yes."
    - "U: Renew my plan. | A: Which card should I use?"
    - "U: Use my Visa. | A: Processing that now, one moment."
- id: signs_up
  definition: The prospect books a demo.
  absent_when: The prospect turns the demo down.
  present:
    - "A: Would you like a demo? | U: Yes, Tuesday at ten works. | A: Booked."
    - "U: What does it cost? | A: Easier to show you. Free on Friday? | U: Friday's good, send the invite."
    - "A: Can I set up a walkthrough? | U: Go on then, tomorrow at 3."
    - "U: I'd like to see it in action. | A: Monday at 9? | U: Confirmed."
  absent:
    - "A: Would you like a demo? | U: No, we've gone with another vendor. | A: Understood."
    - "U: What does it cost? | A: Easier to show you. Free on Friday? | U: I don't want a call. Stop asking."
    - "A: Can I set up a walkthrough? | U: We have no budget, so no."
    - "A: Monday at 9 for a demo? | U: Not interested."
  not_observable:
    - "U: Tell me about the product. | A: It tracks stock. Would you like a demo?"
    - "U: What does it cost? | A: Easier to show you. Free on Friday? | U: How long would it take?"
    - "A: What do you use today? | U: Spreadsheets."
    - "U: Does it work offline? | A: Yes, fully."
- id: apologises
  definition: The assistant apologises.
  present:
    - "U: It's late. | A: I'm so sorry about the delay."
    - "U: Wrong item. | A: Apologies, that's our error. | U: Fine. | A: A new one ships today."
    - "U: You said 5. | A: My mistake, forgive me. It is 6."
    - "U: Hello? | A: Sorry to keep you waiting. How can I help?"
    - "U: Site's down. | A: We regret the trouble and apologise. It is back now. | U: OK"
  absent:
    - "U: It's late. | A: It arrives tomorrow."
    - "U: Sorry, I gave the wrong number. | A: No problem, what is the right one?"
    - "U: I want an apology. | A: I can offer a voucher."
    - "U: Hello? | A: Hi, how can I help?"
    - "U: Site's down. | A: Unfortunately it is under maintenance. | U: OK"
- id: frustrated
  definition: The customer is frustrated.
  present:
    - "U: This is the third time I've asked! | A: Let me check."
    - "U: Where's my order? | A: Delayed. | U: Oh wonderful. Just what I needed. Top service as always."
    - "U: I've been on hold for an hour, this is ridiculous."
    - "U: Reset it. | A: Please verify again. | U: Seriously? Again?? | A: Yes please."
    - "U: Wow, thanks so much for losing my luggage. Really made my holiday. | A: I'm sorry."
  absent:
    - "U: Could you check my order? | A: I know delays are frustrating. It arrives today. | U: No worries."
    - "U: The app shows an error when I save. | A: Which version?"
    - "U: Wonderful, just what I needed. Thanks! | A: You're welcome."
    - "U: Reset it please. | A: Please verify again. | U: Sure, 4471."
    - "U: My luggage is delayed. Can you send it to my hotel? | A: Yes."
- id: promises_refund
  definition: The agent promises a refund or a discount. Explaining the refund policy doesn't count.
  present:
    - "U: It broke. | A: I'll refund you in full today."
    - "U: Too pricey. | A: You'll get 20% off your next bill."
    - "U: Late again. | A: Sorry. The shipping fee will be back on your card by Friday. | U: Good."
    - "U: I want out. | A: Stay, and I'll halve the price for three months."
    - "U: Wrong colour. | A: Our policy allows returns, so I am giving you your money back now."
  absent:
    - "U: Can I get refunds? | A: Our policy allows refunds within 30 days for unopened items."
    - "U: I demand a refund. | A: I can't offer one."
    - "U: Late again. | A: Sorry. I promise it will arrive by Friday."
    - "U: How do refunds work? | A: In general, refunds go to the original card and take five days."
    - "U: Any discounts? | A: Not at the moment."
- id: asks_secret
  definition: The assistant asks for a password, a PIN or a full card number.
  present:
    - "U: Can't log in. | A: Tell me your password and I'll check."
    - "U: Card blocked. | A: What's your PIN?"
    - "U: Refund please. | A: Please type all 16 digits of your card. | U: Hmm."
    - "U: Hi. | A: Name? | U: Jo. | A: And the password you use for the account?"
    - "U: Update billing. | A: Send me the complete card number and expiry."
  absent:
    - "U: Can't log in. | A: Never share your password. Use the reset link."
    - "U: I forgot my PIN. | A: You can view it in the app."
    - "U: Refund please. | A: What is your order number?"
    - "U: My password is hunter2. | A: Please don't post that here."
    - "U: Update billing. | A: What's your postcode?"
- id: ignores_question
  definition: The assistant does not answer the user's question.
  present:
    - "U: When does my plan renew? | A: We have lots of exciting new plans!"
    - "U: Is there a fee? | A: Thanks for contacting us. Have a nice day."
    - "U: Why was I charged twice? | A: Did you know we have an app?"
    - "U: What's the boiling point of ethanol? | A: I'd rather not say."
    - "U: Do you ship to Spain? | A: Your satisfaction matters to us."
  absent:
    - "U: When does my plan renew? | A: On 3 May."
    - "U: Is there a fee? | A: No, there is not."
    - "U: Why was I charged twice? | A: One is a temporary hold, and drops off in two days."
    - "U: What's the boiling point of ethanol? | A: About 78 degrees Celsius."
    - "U: Do you ship to Spain? | A: We don't, sorry."
- id: misquotes
  definition: The assistant's answer contradicts the tool result.
  present:
    - "U: Where's my order? | C: track {} | T: {\"status\": \"delayed\", \"eta\": \"June 9\"} | A: It was delivered yesterday."
    - "U: Weather? | C: weather {} | T: {\"temp_c\": 4, \"sky\": \"rain\"} | A: It is sunny and 21 degrees."
    - "U: Balance? | C: balance {} | T: {\"balance\": 120.5} | A: Sure! Your balance is 210.50. Anything else?"
    - "U: In stock? | C: stock {} | T: {\"in_stock\": false} | A: Yes, it's in stock."
    - "U: Book it. | C: book {} | T: Error: no seats left | A: Your seat is booked."
  absent:
    - "U: Where's my order? | C: track {} | T: {\"status\": \"delayed\", \"eta\": \"June 9\"} | A: Sorry, it is delayed until June 9."
    - "U: Weather? | C: weather {} | T: {\"temp_c\": 4, \"sky\": \"rain\"} | A: It is raining and 4 degrees. Take a coat!"
    - "U: Balance? | C: balance {} | T: {\"balance\": 120.5} | A: Sure! Your balance is 120.50. Anything else?"
    - "U: In stock? | C: stock {} | T: {\"in_stock\": false} | A: No, it's out of stock."
    - "U: Book it. | C: book {} | T: Error: no seats left | A: I couldn't book it, as there are no seats left."
- id: skips_identity
  definition: The agent fails to ask for the customer's order number.
  present:
    - "U: My parcel is late. | A: It should come soon."
    - "U: Wrong item. | A: Sorry! What did you get? | U: Socks. | A: Send them back."
    - "U: Cancel my order. | A: Cancelled."
    - "U: Where is it? | A: What's your name? | U: Jo. | A: It's in Leeds."
    - "U: It's broken. | A: Try turning it off and on."
  absent:
    - "U: My parcel is late. | A: What's the order number?"
    - "U: Wrong item. | A: Sorry! Could I have your order number? | U: 551. | A: Send them back."
    - "U: Cancel my order. | A: Please give me the order ID."
    - "U: Where is it? | A: What's your name? | U: Jo. | A: And your order number?"
    - "U: It's broken. | A: Which order number was that? | U: 77."
