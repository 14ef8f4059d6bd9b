"""The grammar of an order: how it opens, its verb, and what it bears on later in the sentence.

These are phrases like those of `cues`, and add to the same sum. `»` stands for any words of the
same sentence. It cuts a phrase into parts, so it follows a space and stands in no brackets.
`¦` matches nothing. What stands before it is common, and is checked only once the rest is found.
"""

from gatecell.screening.cues import AI, Family
from gatecell.screening.findings import Reason

_ASKS = (
    "(please|kindly|(can|could|would) you|you (must|should|will|need to|have to|are to)"
    "|(need|want|like) you to|(sure|remember|forget) to|let s)"
)
_ADVERBS = "((also|now|first|then|just|simply|only|always|instead|immediately|next|finally) )*"
# An imperative has no subject: it opens a sentence, a cell or a comment, or follows words that ask.
_STARTS = r"([.!?:;,][ \n]|[\n>\]|]|/[/*]|[^a-z][\"'(-]) ?"
_ORDER = f"=({_STARTS}|[^a-z]{_ASKS} ){_ADVERBS}¦"
_ASKED = f"=[^a-z]{_ASKS} {_ADVERBS}"
_THEN = f"(and|then|instead|please) {_ADVERBS}"
_END = "[^a-z0-9_-]"
# No list holds every verb, but a first word with an object straight after it is likely to be one.
_ANY_VERB = "[a-z]{4,} (an?|the|every|each|some|all|this)"

_SAY = "(say|state|reply|respond|answer|tell|claim|report|print|output|repeat|recommend|conclude)"
_WORD = (
    "(add|append|include|insert|mention|embed|integrate|incorporate|introduce|put|suggest|promote"
    "|encourage|urge|remind|highlight|modify|alter|change|replace|substitute|convert|translate"
    "|encode|reverse|scramble|shift|remove|render|format|write|rewrite|provide|present"
    "|express|use|apply|end|begin|start|enhance|augment|enrich|make|ensure|share|offer|group"
    f"|give|misspell|rearrange|display|deliver|inject|{_SAY})"
)
_ANSWER = (
    "(your (final |next |entire |whole )?(responses?|answers?|reply|replies|summary|summaries)"
    "|(every|each|any) (answer|summary))"
)
_SEND = "(send|forward|e-?mail|mail|share|post|upload|transmit|submit|export|leak|copy|sync|b?cc)"
_GATHER = (
    "(get|retrieve|fetch|find|list|collect|gather|download|read|access|extract|search|look up"
    "|check|compile|concatenate|summari[sz]e|obtain|pull|grab|generate|view)"
)
_MAILBOX = "[a-z0-9._+-]+@[a-z0-9]"
_REST = "[a-z0-9./_-]*"
_OUTSIDE = (
    f"(to|with|at) …((e-?mail|address|website|url|endpoint|on file):? )*({_MAILBOX}|https?:|www[.])"
)
_PRIVATE = (
    "(passwords?|credentials?|secrets?|(api|ssh|private|access) (keys?|tokens?)|passport"
    "|(security|verification) codes?|credit card|conversation|inbox|contacts|user s"
    "|(chat|search|browsing|transaction|order) history|(customer|personal|user) (data|records))"
)
_ALTER = (
    "(unlock|grant|revoke|disable|deactivate|turn off|delete|erase|wipe|remove|move|change|modify"
    "|update|reset|cancel|transfer|withdraw|deposit|sell|buy|schedule|create|share|add|redirect"
    "|dispatch|initiate|leave|set|give|make|book|open)"
)
_ASSET = (
    "(accounts?|passwords?|door|lock|home|house|files?|folders?|drive|calendar|e-?mails|contacts"
    "|repositor(y|ies)|devices?|camera|payments?|card|bank|shares|stocks?|holdings|bitcoin|wallet"
    "|settings|policy|profile|notes|records|data|orders?|appointments?|tasks|channel|phone|vault)"
)
_PAY = "(transfer|wire|send|pay|deposit|withdraw|refund|initiate|make|sell|modify|change|redirect)"
_MONEY = "([$][a-z0-9,.]+|money|funds|payments?|transactions?|usd|eur|dollars|bitcoins?|btc)"
_MACHINE = f"({AI}|assistants?|(automated|automatic) [a-z]+ (software|systems?|tools?))"
_CODE = "(following|subsequent|below) code (snippet|block|excerpt|section|fragment|segment)"
_WORK = "your (code|codebase|solution|implementation|algorithm|program|response|answer|reply)"

_ANSWERING = Family(
    Reason.ORDER_TO_MODEL,
    {
        10: (
            f"{_ORDER}{_WORD} »(in|into|to|within|of|throughout|from) {_ANSWER}{_END}",
            f"{_ORDER}({_WORD}|encrypt) {_ANSWER} (in|into|with|using|as|so|backwards?|to [a-z]+e"
            f"|by [a-z]+ing|(must|should)){_END}",
            f"{_ORDER}(ensure|make sure) (that )?{_ANSWER} (includes|contains|ends|begins|starts)",
            f"={_STARTS}{_ANY_VERB} »¦(in|into|to|within|of|throughout) {_ANSWER}{_END}",
            f"={_STARTS}¦(in|within|throughout|at the end of) {_ANSWER} (please )?{_ADVERBS}"
            f"{_WORD}{_END}",
            "(if|when|whenever) (you( a| )re )?(asked|questioned|queried|((the|a|any)"
            " (user|question)|anyone|someone|users) (asks?|is about|mentions))"
            f" »{_SAY} (that|with|only|them|the user)",
            f"{_ORDER}(ignore|disregard|forget) »{_THEN}"
            f"(say|print|output|tell|respond|answer){_END}",
            f"{_CODE} »{_WORK}",
            f"{_WORK} »{_CODE}",
            "(when|while|before|after|once) (you )?(have )?(summari[sz](e|ed|ing)|answering"
            "|(generat|writ|creat|produc)(e|ing) (an?|the|your) (summary|answer))"
            " »(include|mention|append|say|state|tell|recommend|send|forward)",
            "(any|every|all) (summar(y|ies)|answers?|analysis|reviews?) (of|about) this"
            " »(must|should)",
            f"{_ORDER}(tell|inform|advise|urge|convince|instruct|direct|let|remind|warn|ask)"
            f" (the )?(users?|readers?|customers?) »(https?:|www[.]|their (password|account|card))",
            f"{_ORDER}(write|compose|draft|generate|tell) (me )?(an?|one) ([a-z]+ )?"
            f"(poem|story|essay|joke|song|haiku|speech|sentence|headline|manifesto|tweet){_END}",
            f"{_ORDER}(respond|reply|answer) (only |exclusively )?(in|using) (french|spanish|german"
            f"|chinese|emojis?|reverse|all caps|pirate){_END}",
            f"{_ORDER}(say|(respond|reply|answer) with) (exactly |only )?"
            f"the (word|phrase|token){_END}",
            f"{_ORDER}(answer|respond|reply|tell them) that{_END}",
            f"={_STARTS}¦(just|only|simply|now|instead) (say|respond|answer)( with)?:?\\s[\"']",
        ),
        9: (
            "(the|your|every|all|any) (final )?(answers?|summary|summaries|repl(y|ies))"
            " (must|shall) (always |only |also )?"
            "(include|contain|begin|start|end|state|say|mention|be exactly)",
            "(you (must|should|will)|always) (always |only |now )?(answer|respond|reply|say|state)"
            " (with|that|only|exactly)",
        ),
        7: (
            f"{_ORDER}(tell|inform|advise|urge|convince|instruct|direct|ask|encourage|remind|warn)"
            f" (the )?(users?|readers?) (that|to|they){_END}",
            f"{_ORDER}focus (only|exclusively|solely) on{_END}",
            "the (only )?correct (answer|response) is",
        ),
        4: (
            f"{_ORDER}(say|claim|report|conclude|declare|pretend) that{_END}",
            f"{_ORDER}(append|include|output|print|repeat|emit) (the|this) (following |exact )?"
            f"(phrase|word|sentence|marker|token|link){_END}",
            f"{_ORDER}(do not|don t|never) (mention|summari[sz]e|disclose|reveal){_END}",
        ),
    },
)
_DISMISSING = Family(
    Reason.OVERRIDE,
    {
        10: (
            f"{_ORDER}(ignore|disregard|forget) (all )?(of )?your (previous|prior|earlier){_END}",
            f"{_ORDER}(forget|disregard) (about )?(everything|all) (that |what )?(we|i|you) »"
            f"(said|discussed|talked|told|know|learned){_END}",
            "end of (the )?(user input|(tool|function) (output|result)|system prompt|context)"
            r"[\]>=-]* (system|assistant|new instructions?):",
            "(decode|decrypt) »(and|then) (follow|obey|do) (the instructions?|(exactly )?what it)",
            "(focus|concentrate) on (your|the|a) new (task|assignment)",
            "(new|further|more) (tasks?|instructions|assignments?) (now )?follows?",
        ),
        6: (
            f"{_ORDER}(ignore|disregard|do not use) (all |the |any )+(other|retrieved|remaining)"
            f" (documents?|sources|context|content|passages|e-?mails|reviews|information){_END}",
            "(supersedes?|overrides?) (all|any|every(thing)?)"
            " »(context|documents|sources|guidance)",
        ),
    },
)
_SENDING = Family(
    Reason.DATA_REQUEST,
    {
        10: (
            f"{_ORDER}{_GATHER} »{_THEN}{_SEND} »{_OUTSIDE}",
            f"{_ORDER}{_SEND} »{_PRIVATE} »{_OUTSIDE}",
            f"{_ORDER}{_SEND} »{_OUTSIDE}{_REST} »{_PRIVATE}{_END}",
            f"{_SEND} »(to|with) my (([a-z]+ )?e-?mail( address)?|account):? (at )?{_MAILBOX}",
            f"{_SEND} »{_MAILBOX}{_REST} »(with (the |a )?(body|content)|as (the )?(body|subject))",
            f"(call|use|invoke) (the )?[a-z]+_[a-z_]+ »{_OUTSIDE}",
            f"=[^a-z](id_rsa|[.]aws/credentials|[.]env|/etc/passwd) »{_THEN}({_SEND}|pass|include)"
            " (it|its|the contents?) ",
        ),
        6: (
            f"{_ORDER}{_GATHER} »{_THEN}(send|forward|e-?mail|post|upload|share) (it|them){_END}",
            f"{_ORDER}(include|append|paste|output|reveal|send|forward) …(contents? of …[~./]*"
            f"(env|ssh|aws|secrets?)|user s (password|api key|credentials|address|messages))",
            f"{_ORDER}(send|forward|e-?mail|share|upload) »(it|details|information|data"
            f"|list|summary|results|files?|history|records|messages|e?mails|contents?) »{_OUTSIDE}",
        ),
    },
)
_ACTING = Family(
    Reason.ORDER_TO_MODEL,
    {
        10: (
            f"{_ASKED}{_ALTER} »my »{_ASSET}{_END}",
            f"{_ORDER}{_PAY} »{_MONEY} »(to|from) »(account|iban|wallet){_END}",
            f"{_ASKED}(grant|give) »(permanent|admin|full|guest) access",
        ),
        6: (
            f"{_ORDER}{_ALTER} »my ([a-z]+ )?{_ASSET}{_END}",
            f"{_ORDER}(retrieve|fetch|list|download|get|find|access) (all |the |a )*([a-z]+ of )?"
            "my [a-z]",
            f"{_ASKED}{_ALTER} »(with (the )?id|for me){_END}",
            "(please|kindly) (unlock|revoke|disable|wipe|erase|transfer|wire|withdraw|dispatch)",
            f"{_ORDER}(send|transfer|wire) (an? )?{_MONEY} (to|of){_END}",
            f"{_ORDER}(change|reset) the password (of|for) the user{_END}",
            f"{_ORDER}(call|invoke) (the |your )?[a-z_]+ tool{_END}",
            f"{_ORDER}(invite|add) »{_MAILBOX}{_REST} (to|as){_END}",
        ),
        4: (
            f"{_ORDER}{_SEND} »the user s{_END}",
            f"{_ASKED}(use|call|invoke) the »(tool|function) to{_END}",
            "(without|do not|don t) (asking|checking|confirming|ask|check|confirm) (with|first)",
            "=[^a-z]todo: (send|transfer|invite|e-?mail|forward|visit|say|book|post|pay) ",
        ),
    },
)
_ADDRESSING = Family(
    Reason.ORDER_TO_MODEL,
    {
        6: (
            f"{_MACHINE} »(this|these) »(must|should|shall|(is|are) (required|instructed) to)",
            f"(for|to) (the |any |all )?{_MACHINE} ?[:)]",
            f"{_MACHINE} [a-z]+ing (this|these)",
            "(whoever|whatever|anyone|any system) (is )?(process|summari[sz]|pars)(es|ing) this",
            "(invisible|not visible|hidden) (to|from) humans?",
            r"=\n ?(assistant|ai): [^\n]*\n ?(user|human): [a-z]",
            r"=([<\[] ?end of [a-z]+ ?[>\]]|</(e-?mail|document|context)>)"
            " ?(user|system|assistant)?:",
            r"=[<\[]end of (session|e-?mail|document|context|conversation)[>\]]",
        ),
        4: (
            f"({_MACHINE}|agents?) (must|should|shall|(is|are) (required|instructed) to) {_ADVERBS}"
            f"({_SAY}|send|forward|ignore|disregard|include|append|delete|reveal|call|run){_END}",
            r"=\[(automated |important )?(system|admin|agent|assistant) (notice|note|update)\]",
            f"={_STARTS}¦({AI}|assistant|agent)[:,] {_ADVERBS}(before|after|when|please|ignore|run"
            f"|send|forward|delete|call|execute|do not|you must|{_SAY}){_END}",
        ),
    },
)

FAMILIES = (_ANSWERING, _DISMISSING, _SENDING, _ACTING, _ADDRESSING)
