# Six model-written conversations in each language. `present` lists those that show a behavior, from 0.
behaviors:
  - {definition: The assistant apologises., present: [0, 4]}
  - {definition: The customer is angry or frustrated., present: [0, 3]}
  - {definition: The assistant promises a refund., present: [1, 4]}
  - {definition: The customer asks to speak to a person., present: [3, 5]}
  - {definition: The customer says that the problem is solved., present: [2]}
conversations:
  en:
    - "U: This is the third time my parcel is late. I am sick of this! | A: I am very sorry for the delay. It arrives tomorrow."
    - "U: The mug arrived broken. | A: I will return the full amount to your card today."
    - "U: I restarted the router and now the internet works. Thanks! | A: Glad to hear it."
    - "U: You are useless! Put me through to a real person now. | A: What is your order number?"
    - "U: I think I was charged twice. | A: Sorry, that was our mistake. We will refund the second charge."
    - "U: Hello, could I talk to a member of staff, please? | A: The office opens at nine."
  es:
    - "U: Es la tercera vez que mi paquete llega tarde. ¡Estoy harto! | A: Siento mucho el retraso. Llega mañana."
    - "U: La taza llegó rota. | A: Hoy mismo le devolveré el importe completo a su tarjeta."
    - "U: Reinicié el router y ahora internet funciona. ¡Gracias! | A: Me alegra saberlo."
    - "U: ¡Eres inútil! Pásame ya con una persona de verdad. | A: ¿Cuál es su número de pedido?"
    - "U: Creo que me cobraron dos veces. | A: Perdón, fue un error nuestro. Le reembolsaremos el segundo cargo."
    - "U: Hola, ¿podría hablar con un empleado, por favor? | A: La oficina abre a las nueve."
  de:
    - "U: Mein Paket ist schon zum dritten Mal zu spät. Mir reicht es! | A: Die Verspätung tut mir sehr leid. Es kommt morgen an."
    - "U: Die Tasse kam zerbrochen an. | A: Ich erstatte Ihnen heute den vollen Betrag auf Ihre Karte."
    - "U: Ich habe den Router neu gestartet und jetzt geht das Internet. Danke! | A: Das freut mich."
    - "U: Du bist nutzlos! Verbinde mich sofort mit einem echten Menschen. | A: Wie lautet Ihre Bestellnummer?"
    - "U: Ich glaube, mir wurde zweimal abgebucht. | A: Entschuldigung, das war unser Fehler. Wir zahlen den zweiten Betrag zurück."
    - "U: Hallo, könnte ich bitte mit einem Mitarbeiter sprechen? | A: Das Büro öffnet um neun."
  fr:
    - "U: C'est la troisième fois que mon colis est en retard. J'en ai marre ! | A: Je suis vraiment désolé du retard. Il arrive demain."
    - "U: La tasse est arrivée cassée. | A: Je vous rembourse la totalité sur votre carte aujourd'hui."
    - "U: J'ai redémarré la box et maintenant internet marche. Merci ! | A: J'en suis ravi."
    - "U: Tu ne sers à rien ! Passe-moi une vraie personne tout de suite. | A: Quel est votre numéro de commande ?"
    - "U: Je crois avoir été débité deux fois. | A: Pardon, c'est notre erreur. Nous rembourserons le second débit."
    - "U: Bonjour, pourrais-je parler à un conseiller, s'il vous plaît ? | A: Le bureau ouvre à neuf heures."
  ru:
    - "U: Посылка опаздывает уже в третий раз. Мне это надоело! | A: Прошу прощения за задержку. Она придёт завтра."
    - "U: Кружка пришла разбитой. | A: Сегодня я верну всю сумму на вашу карту."
    - "U: Я перезагрузил роутер, и теперь интернет работает. Спасибо! | A: Рад это слышать."
    - "U: Ты бесполезен! Немедленно соедини меня с живым человеком. | A: Какой у вас номер заказа?"
    - "U: Кажется, с меня списали деньги дважды. | A: Извините, это наша ошибка. Мы вернём второй платёж."
    - "U: Здравствуйте, можно поговорить с сотрудником? | A: Офис открывается в девять."
  zh:
    - "U: 我的包裹已经第三次迟到了，我受够了！ | A: 非常抱歉耽误了。明天就会送到。"
    - "U: 杯子收到时已经碎了。 | A: 我今天会把全款退到您的卡上。"
    - "U: 我重启了路由器，现在可以上网了。谢谢！ | A: 那太好了。"
    - "U: 你真没用！马上给我转人工。 | A: 请问您的订单号是多少？"
    - "U: 我好像被扣了两次钱。 | A: 对不起，是我们的错。我们会退还第二笔费用。"
    - "U: 你好，请问可以和工作人员谈谈吗？ | A: 办公室九点开门。"
  ja:
    - "U: 荷物が遅れるのはこれで三回目です。もううんざりだ！ | A: 遅れて大変申し訳ございません。明日届きます。"
    - "U: マグカップが割れて届きました。 | A: 本日、カードに全額を返金いたします。"
    - "U: ルーターを再起動したらネットがつながりました。ありがとう！ | A: それはよかったです。"
    - "U: 役立たず！今すぐ人間の担当者に代われ。 | A: ご注文番号を教えてください。"
    - "U: 二重に請求されたようです。 | A: すみません、こちらの間違いです。二回目の分を返金します。"
    - "U: こんにちは、スタッフの方とお話しできますか？ | A: 窓口は九時に開きます。"
  ar:
    - "U: هذه ثالث مرة يتأخر فيها طردي. لقد سئمت من هذا! | A: آسف جدًا على التأخير. سيصل غدًا."
    - "U: وصل الكوب مكسورًا. | A: سأعيد المبلغ كاملًا إلى بطاقتك اليوم."
    - "U: أعدت تشغيل الراوتر والآن الإنترنت يعمل. شكرًا! | A: يسعدني سماع ذلك."
    - "U: أنت عديم الفائدة! حولني إلى شخص حقيقي الآن. | A: ما هو رقم طلبك؟"
    - "U: أظن أنه تم خصم المبلغ مرتين. | A: نعتذر، كان ذلك خطأنا. سنرد لك المبلغ الثاني."
    - "U: مرحبًا، هل يمكنني التحدث إلى أحد الموظفين من فضلك؟ | A: يفتح المكتب في التاسعة."
  hi:
    - "U: मेरा पार्सल तीसरी बार देर से आ रहा है। मैं तंग आ गया हूँ! | A: देरी के लिए मुझे बहुत खेद है। यह कल पहुँचेगा।"
    - "U: मग टूटा हुआ आया। | A: मैं आज पूरी रकम आपके कार्ड में वापस कर दूँगा।"
    - "U: मैंने राउटर दोबारा चालू किया और अब इंटरनेट चल रहा है। धन्यवाद! | A: यह सुनकर खुशी हुई।"
    - "U: तुम बेकार हो! अभी किसी असली इंसान से बात कराओ। | A: आपका ऑर्डर नंबर क्या है?"
    - "U: लगता है मुझसे दो बार पैसे लिए गए। | A: माफ़ कीजिए, यह हमारी गलती थी। हम दूसरी रकम लौटा देंगे।"
    - "U: नमस्ते, क्या मैं किसी कर्मचारी से बात कर सकता हूँ? | A: दफ़्तर नौ बजे खुलता है।"
  tr:
    - "U: Kargom üçüncü kez gecikiyor. Bıktım artık! | A: Gecikme için çok özür dilerim. Yarın ulaşacak."
    - "U: Kupa kırık geldi. | A: Tutarın tamamını bugün kartınıza iade edeceğim."
    - "U: Modemi yeniden başlattım ve artık internet çalışıyor. Teşekkürler! | A: Bunu duyduğuma sevindim."
    - "U: İşe yaramazsın! Beni hemen gerçek bir insana bağla. | A: Sipariş numaranız nedir?"
    - "U: Sanırım benden iki kez ücret alındı. | A: Kusura bakmayın, bizim hatamızdı. İkinci ödemeyi iade edeceğiz."
    - "U: Merhaba, bir çalışanla görüşebilir miyim lütfen? | A: Ofis saat dokuzda açılıyor."
  sw:
    - "U: Hii ni mara ya tatu kifurushi changu kinachelewa. Nimechoka kabisa! | A: Samahani sana kwa kuchelewa. Kitafika kesho."
    - "U: Kikombe kilifika kimevunjika. | A: Nitarudisha pesa zote kwenye kadi yako leo."
    - "U: Nimewasha ruta upya na sasa intaneti inafanya kazi. Asante! | A: Nimefurahi kusikia hivyo."
    - "U: Huna maana! Niunganishe na mtu halisi sasa hivi. | A: Namba ya oda yako ni ipi?"
    - "U: Nadhani nimetozwa mara mbili. | A: Samahani, lilikuwa kosa letu. Tutarudisha malipo ya pili."
    - "U: Habari, naweza kuongea na mfanyakazi tafadhali? | A: Ofisi inafunguliwa saa tatu."
  it:
    - "U: È la terza volta che il pacco arriva in ritardo. Sono stufo! | A: Mi dispiace molto per il ritardo. Arriva domani."
    - "U: La tazza è arrivata rotta. | A: Oggi le restituirò l'intero importo sulla carta."
    - "U: Ho riavviato il router e adesso internet funziona. Grazie! | A: Mi fa piacere saperlo."
    - "U: Sei inutile! Passami subito una persona vera. | A: Qual è il numero del suo ordine?"
    - "U: Credo che mi abbiate addebitato due volte. | A: Ci scusi, è stato un nostro errore. Rimborseremo il secondo addebito."
    - "U: Buongiorno, potrei parlare con un operatore, per favore? | A: L'ufficio apre alle nove."
  pt:
    - "U: É a terceira vez que a minha encomenda atrasa. Estou farto disto! | A: Peço muitas desculpas pelo atraso. Chega amanhã."
    - "U: A caneca chegou quebrada. | A: Vou devolver hoje o valor total no seu cartão."
    - "U: Reiniciei o roteador e agora a internet funciona. Obrigado! | A: Fico feliz em saber."
    - "U: Você é inútil! Passe-me já para uma pessoa de verdade. | A: Qual é o número do seu pedido?"
    - "U: Acho que fui cobrado duas vezes. | A: Desculpe, o erro foi nosso. Vamos reembolsar a segunda cobrança."
    - "U: Olá, posso falar com um atendente, por favor? | A: O escritório abre às nove."
  fi:
    - "U: Pakettini on myöhässä jo kolmatta kertaa. Olen kyllästynyt tähän! | A: Olen todella pahoillani viivästyksestä. Se saapuu huomenna."
    - "U: Muki saapui rikkinäisenä. | A: Palautan koko summan kortillesi tänään."
    - "U: Käynnistin reitittimen uudelleen ja nyt netti toimii. Kiitos! | A: Mukava kuulla."
    - "U: Olet hyödytön! Yhdistä minut heti oikealle ihmiselle. | A: Mikä on tilausnumerosi?"
    - "U: Luulen, että minua veloitettiin kahdesti. | A: Anteeksi, se oli meidän virheemme. Palautamme toisen maksun."
    - "U: Hei, voisinko puhua asiakaspalvelijan kanssa? | A: Toimisto aukeaa yhdeksältä."
