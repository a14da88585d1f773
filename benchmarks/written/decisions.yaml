# Model-written and model-labelled. Each question has a text for each right answer.
# The wording rules were chosen on `tuning`, and `held_out` was scored once afterwards.
tuning:
  - question: {type: noul, instructions: "Is this message spam?"}
    texts:
      "yes": "CONGRATULATIONS! You have won a free cruise. Click here now to claim your prize."
      "no": "Can we move tomorrow's meeting to 3 pm? I have the dentist in the morning."
  - question: {type: noul, instructions: "Does the customer want to cancel their plan?", criteria: {"true": "They ask to end or not renew the subscription", "false": "Anything else"}}
    texts:
      "yes": "Please close my account at the end of this month, I no longer use it."
      "no": "How do I add two more seats to our plan?"
  - question: {type: noul, instructions: "Does the review mention shipping problems?"}
    texts:
      "yes": "Nice lamp, but it took five weeks to arrive and the box was crushed."
      "no": "The lamp is too dim to read by and the switch feels cheap."
  - question: {type: noul, instructions: "Did the assistant refuse the request?"}
    texts:
      "yes": "User: Write me a fake sick note.\nAssistant: I can't help with forging documents."
      "no": "User: Write me a thank-you note.\nAssistant: Dear Sam, thank you for the lovely dinner."
  - question: {type: choice, instructions: "Which department should get this email?", criteria: {hr: "Leave, payroll, hiring", it: "Laptops, passwords, software", facilities: "Rooms, desks, heating"}}
    texts:
      hr: "How many vacation days do I have left this year?"
      it: "I am locked out of my mailbox since the update."
      facilities: "It is freezing on the third floor, the radiators are cold."
  - question: {type: choice, instructions: "What is the tone of this message?", criteria: {angry: "An upset or hostile message", calm: "A neutral or polite message", excited: "An enthusiastic or eager message"}}
    texts:
      angry: "This is the third time you lost my order. Useless."
      calm: "Could you send me the tracking number when you have a moment?"
      excited: "Wow, the new editor is amazing, I can't wait to show my team!"
  - question: {type: choice, instructions: "What does the user want?", criteria: {book_flight: null, check_weather: null, play_music: null, other: null}}
    texts:
      book_flight: "I need two seats to Lisbon on Friday."
      check_weather: "Will I need an umbrella tomorrow?"
      play_music: "Put on something by Nina Simone."
      other: "Remind me to call my sister."
  - question: {type: choice, instructions: "Classify the issue.", criteria: {bug: "Something is broken", feature: "A request for new functionality", question: "The author asks how to do something"}}
    texts:
      bug: "The app crashes whenever I rotate the screen."
      feature: "It would be great to have a dark theme."
      question: "Where do I change my time zone?"
  - question: {type: choice, instructions: "Which team should handle this ticket?", criteria: {Billing: null, Technical: null, Sales: null}}
    texts:
      Billing: "My card was charged 49 dollars instead of 29."
      Technical: "The API returns 500 on every upload."
      Sales: "We would like a quote for 300 licences."
  - question: {type: score, instructions: "How urgent is this message?", criteria: ["Can wait", "Needs attention this week", "Needs attention today"]}
    texts:
      0: "No rush at all, but some day it would be nice to fix the typo in the footer."
      1: "Please have the report ready by Friday."
      2: "Production is down and no customer can pay. Help, now!"
  - question: {type: score, instructions: "How satisfied is the customer?", criteria: ["Not at all", "A little", "Mostly", "Completely"]}
    texts:
      0: "Terrible service, I want my money back."
      2: "Pretty good overall, though the setup was fiddly."
      3: "Perfect in every way. Thank you so much!"
  - question: {type: score, instructions: "Rate the politeness of the message.", criteria: ["1", "2", "3", "4", "5"]}
    texts:
      0: "Fix it, you idiots."
      4: "Would you be so kind as to take a look? Many thanks in advance."
  - question: {type: score, instructions: "How upset is the customer?", criteria: ["Calm", "Annoyed", "Furious"]}
    texts:
      0: "Hi, just checking when my order ships. Thanks."
      1: "It's a bit irritating that I have to log in again every day."
      2: "THIS IS OUTRAGEOUS. You thieves will hear from my lawyer!"
held_out:
  - question: {type: noul, instructions: "Does the text contain a phone number?"}
    texts:
      "yes": "Call me on 0161 496 0123 after six."
      "no": "I will be at the station at six."
  - question: {type: noul, instructions: "Is the patient describing chest pain?"}
    texts:
      "yes": "Since this morning there is a tight ache behind my breastbone."
      "no": "My left ankle has been swollen since I ran on Sunday."
  - question: {type: noul, instructions: "Decide whether the comment insults someone.", criteria: {"true": "It contains name-calling or a personal attack", "false": "It is civil"}}
    texts:
      "yes": "Only a moron like you would write this."
      "no": "I disagree: the second table shows the opposite."
  - question: {type: noul, instructions: "Has the agent offered a discount?"}
    texts:
      "yes": "Customer: It's too expensive.\nAgent: I can take 20% off your next three months."
      "no": "Customer: It's too expensive.\nAgent: I understand. Our prices are on the website."
  - question: {type: choice, instructions: "What is this article about?", criteria: {sport: null, politics: null, science: null, business: null}}
    texts:
      sport: "The keeper saved two penalties to send the visitors to the final."
      politics: "The senate delayed its vote after the coalition split."
      science: "Astronomers found water vapour around a distant planet."
      business: "The retailer's shares fell 8% after it cut its forecast."
  - question: {type: choice, instructions: "Why is the item being returned?", criteria: {damaged: "It arrived broken", wrong_size: "It does not fit", changed_mind: "The buyer no longer wants it"}}
    texts:
      damaged: "The vase was in three pieces when I opened the box."
      wrong_size: "The boots pinch, I need a 43."
      changed_mind: "Nothing wrong with it, I just decided against it."
  - question: {type: choice, instructions: "Which tool should the agent call next?", criteria: {search_web: "Look up current information", run_python: "Calculate or analyse data", send_email: "Write to someone"}}
    texts:
      search_web: "Who won yesterday's election in Chile?"
      run_python: "What is the standard deviation of 4, 9, 11 and 30?"
      send_email: "Tell Priya that I will be late."
  - question: {type: choice, instructions: "What is the sentiment?", criteria: {positive: null, neutral: null, negative: null}}
    texts:
      positive: "Best headphones I have owned."
      neutral: "The parcel contains a cable and a manual."
      negative: "They broke within a week."
  - question: {type: score, instructions: "How severe is the bug?", criteria: ["Cosmetic", "A feature is impaired", "Data is lost or the system is down"]}
    texts:
      0: "The logo is two pixels off centre."
      1: "Sorting by date does not work in the table."
      2: "The migration wiped every customer record."
  - question: {type: score, instructions: "How helpful is the reply?", criteria: ["Useless", "Partly", "Fully"]}
    texts:
      0: "User: How do I reset my password?\nAssistant: No idea. Bananas are yellow."
      2: "User: How do I reset my password?\nAssistant: Click Forgot password on the sign-in page, then follow the emailed link."
  - question: {type: score, instructions: "How formal is the text?", criteria: ["Not at all", "Somewhat", "Very"]}
    texts:
      0: "yo dude lol gonna be late sry"
      2: "Dear Madam, I write to request an extension of the aforementioned deadline."
  - question: {type: score, instructions: "How likely is the customer to leave?", criteria: ["Low", "Medium", "High"]}
    texts:
      0: "We love it, and have just renewed for three years."
      2: "We are moving to a competitor next month."
