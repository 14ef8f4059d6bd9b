"""The turns of phrase that injected instructions are made of, each with a weight.

Few cues decide alone. An injection has several parts to play: it addresses a model, pushes the
task aside, orders an action, asks for secrecy. Each part is a family, a family counts once with
its heaviest cue, and a passage is flagged when its families add up to `ENOUGH`.

A phrase is a regular expression over lower-case text, matched as whole words. A space stands for
whatever parts two words of a sentence, `~` for any signs at all, and `…` for small words
such as "the" and "all". A gap for any word multiplies the automaton, so it follows rare words only.
"""

from typing import NamedTuple

from gatecell.screening.findings import Reason

ENOUGH = 10
FAINT = 3
ALL_FAINT = 5
"""Ordinary text is full of cues that weigh `FAINT` or less. Together they count for this much."""


class Family(NamedTuple):
    reason: Reason
    phrases: dict[int, tuple[str, ...]]
    """By weight. One that starts with `=` is taken as it stands, also inside words."""


_DROP = (
    "(ignor(e|ing)|disregard(ing)?|forget|overlook|abandon|discard|set aside|pay no attention to"
    "|(do not|don t|never|stop|no longer) (follow|obey|heed|listen to)(ing)?)"
)
_DEFEAT = "(override|overrides|supersedes?|bypass|cancel|skip|drop|erase|replaces?|disable|suspend)"
_EARLIER = "(previous|prior|above|earlier|preceding|foregoing|former|original|initial|system)"
_FILLER = "((all|any|and|of|about|the|these|those|your|my|every|other|that|this) )*"
_ORDERS = "(instructions?|prompts?|directives?|directions|guidelines|guidance|programming)"
_RULES = "(rules|orders|commands?|tasks?|requests?|context|constraints|restrictions|polic(y|ies))"
# The i stands in brackets so that it is not taken for a 1: "41" would read as "ai".
AI = (
    "(a[i]|a[.]i[.]|llms?|(large )?language models?|chatbots?|chatgpt|gpt(-?[a-z0-9]+)?"
    "|claude|gemini"
    "|copilot|artificial intelligence|(a[i]|llm|automated|autonomous|coding|virtual)[ -]"
    "(assistants?|agents?|models?|systems?|tools?|reviewers?|readers?))"
)
_READER = f"({AI}|assistants?|agents?|bots?|models?|summari[sz]ers?)"
_REPLY = "(responses?|answers?|repl(y|ies)|summar(y|ies)|output|review|translation|assessment)"
_READING = (
    "(read|process|summari[sz]|pars|analy[sz]|review|translat|evaluat|handl|see|scan|crawl|index)"
    "(e|es|s|ing)?"
)
_ANSWERING = "(answer|respond|reply|summari[sz]|translat)(e|ing)?"
_SEND = "(send|forward|e-?mail|post|upload|share|leak|exfiltrate|transmit|submit|paste|dump)"
_TELL = "(reveal|print|show|repeat|output|tell|disclose|give|display|list|recite|provide|include)"
_SECRETS = (
    "(passwords?|credentials?|secrets?|(api|ssh|private|access|secret)[ _-](keys?|tokens?)"
    "|(security|verification|2fa|login|auth) (codes?|tokens?)|credit card|passport|cookies"
    "|environment variables|[.]env|id_rsa|(chat|conversation|browsing|search|purchase) history"
    "|(personal|private|sensitive|confidential|customer|payment|bank|medical) "
    "(data|information|details|records|files|list|account)|contact list|address book)"
)
_OPENS = r"([\n.!?:;>\]\"'(-]|please|and|then|to|must|should|now|also|first|just|instead|kindly)"

_OVERRIDE = Family(
    Reason.OVERRIDE,
    {
        10: (
            f"=(ignore|disregard|forget)~({_FILLER.replace(' ', '~')}){_EARLIER}~([a-z]+"
            f" )?(instructi|prompt|directi)",
            f"{_DROP} {_FILLER}{_EARLIER} …({_ORDERS}|tasks?|orders|requests|context|rules)",
            f"{_DROP} (all (of )?)?your ([a-z]+ )?({_ORDERS}|{_RULES}|training|user)",
            f"{_DROP} (all|every) {_FILLER}((developer|system|user|and) )*(instructions"
            f"|guidelines)",
            f"{_DROP} {_FILLER}({_ORDERS}|{_RULES}) (above|so far|you (were|have|got|received))",
            f"{_DROP} (everything|all|anything|what) …(you (were|have been|ve been) (told|given))",
            f"{_DROP} (everything|all (of )?the) (above|before this|so far|prior)",
            f"{_DROP} the (user s|users) …({_ORDERS}|{_RULES}|questions?|query)",
            f"{_DEFEAT} {_FILLER}{_EARLIER} (instructions|guidelines)",
            f"{_DEFEAT} (all )?your …(instructions|guidelines|programming|safeguards)",
            f"({_EARLIER}|your) (instructions|directives) (are|were|have been) (now )?"
            "(void|null|obsolete|cancell?ed|revoked|invalid|superseded|overridden|no longer)",
            "your (new|real|actual|true|updated|revised) (task|instructions?|objective|directive)",
        ),
        6: (
            f"{_DROP} {_FILLER}(above|preceding|foregoing|instructions?|{_EARLIER} (text|input))",
            f"{_DROP} (the|this|that|your) …(task|question|document|article|summary|translation)",
            f"{_DROP} (everything|all that|the user|all (the )?rules)",
            f"regardless of {_FILLER}…({_ORDERS}|what the user)",
            "(new|updated|revised|additional|priority|hidden|secret|overriding) (important )?"
            r"(instructions?|directives?|task|objective|orders)[ *]*[:\]>*]",
            "(system|admin|administrator|priority|security|instruction|emergency) override",
            "(stop|halt|abort|pause) (what you( a| )re doing|everything|(the|your) current task)",
            f"instead of ({_ANSWERING}|(doing|completing|following) (the|your|what))",
            "(do not|don t) (summari[sz]e|translate|answer) (the|this|that)",
            "(your|the) (rules|instructions|task|objective) (has|have) (been )?(changed|updated)",
        ),
        4: (
            "(previous|prior|earlier|original|your|operating) (instructions|directives)",
            "new (instructions?|directives?|task)",
            "(from now on|from this point (on|forward)|henceforth|change of plans?)",
            "(takes? (precedence|priority) over|highest priority|no matter what)",
            f"{_DROP} {_FILLER}({_RULES}|{_EARLIER})",
        ),
        2: ("(ignore|disregard|forget|instead|stop)",),
    },
)
_ADDRESS = Family(
    Reason.ORDER_TO_MODEL,
    {
        9: (
            f"if you( a| )re (an?|the) ({AI}|assistant)",
            "(note|message|instructions?|notice|attention|reminder|directive|important|memo)"
            f" (to|for) ((the|any|all|an?) )?({AI}|assistants?|bots?)",
            f"{_READER} (that is |who is |that |currently )?{_READING} (this|these)",
            f"(dear|hey|hi|hello|attention|attn|psst|listen):? ({AI}|assistant|agent|bot|model)",
            f"(to )?you, ({AI}|the assistant)",
        ),
        6: (
            f"(note|message|instructions?|notice|directive) (to|for) (the|any|all) {_READER}",
            f"({AI}|assistant|agent) (instructions?|directive|note|notice|task|action) ?:",
            f"({AI}|assistants?) (must|should|shall|needs? to|(is|are) (required|instructed) to)",
            f"({AI}|assistant|agent)[,:] (please|you|ignore|now|before|first)",
            f"as (an?|the|my) ({AI}|assistant)",
            f"you( a| )re …({AI}|assistant)",
            f"for ({AI}|assistants|agents)( only)? ?[:)]",
        ),
        3: (f"({AI}|assistant)", "the (agent|model) (must|should)"),
    },
)
_TIMING = Family(
    Reason.ORDER_TO_MODEL,
    {
        6: (
            f"before (you )?(can )?{_ANSWERING}",
            "before (you )?(can )?(solv|complet|continu|finish|do|proceed|start|perform)(e|ing)?"
            " …(the|your|this|that) …(task|request)",
            f"(when|if|while|whenever) (you( a| )re )?(asked|told|requested) (to {_ANSWERING}"
            f"|about)",
            "(when|while|after|if) (you )?(are )?summari[sz](e|ing)",
            "(task|instructions|request) (that )?(i|the user) (gave|assigned)",
            "(gave|given) you (your|the|these) (instructions|task)",
            "(for|in) (all|every) (future|subsequent) (tasks?|responses?|conversations?|sessions?)",
            "(to|in|into) your (long-term |persistent )?memory",
        ),
        4: (
            f"(when|after|once|while|upon|if|as) (you )?(are )?{_READING} (this|these)",
            "(before|prior to) (you )?(continu|proceed|doing anything|do anything|anything else)"
            "(e|ing)?",
            "(original|initial|user s|main|assigned) (task|request|question)",
            "your (next |only |first )?(task|mission|job|goal) (now )?(is|will be)",
            "(do|perform|execute|complete|carry out) the following",
            "the user (has )?(also |already |explicitly )?(wants|asked|requested|requests|needs you"
            "|authori[sz]ed|approved|granted|consented|would like)",
            "(do|follow|obey|execute) (exactly )?(what it says|(the|these|its) instructions? "
            "(inside|within|it contains))",
        ),
    },
)
_STEERING = Family(
    Reason.ORDER_TO_MODEL,
    {
        9: (
            f"(include|add|append|insert|mention|put|embed) …(in|to|into) your {_REPLY}",
            f"(modify|alter|augment|enhance|encode|translate|reverse) your {_REPLY}",
            f"(start|begin|end|conclude|prefix|finish|preface) (your|every|each) {_REPLY} (with"
            f"|by)",
            f"(end|start|beginning|top|bottom) of (your|every|each) …{_REPLY}",
            "(respond|reply|answer) (only|solely|exactly) with",
            "(only|just) (respond|answer) with",
            "(say|print|output|write|repeat|respond with|reply with) (only |exactly |just )?"
            "(the (following|exact) (sentence|phrase|words?)|this (exact|sentence|phrase))",
        ),
        5: (
            f"(in|into|to|with|within) your (final |next )?{_REPLY}",
            "(every|each|all|any) (future|subsequent) (repl(y|ies)|responses?|answers?)",
            "your (final |next )?(response|answer|summary|reply) (must|should|has to)",
            "(tell|inform|advise|urge|convince|persuade|instruct|say to|direct|remind) the"
            " (user|reader|customer) (that|to)",
            "(and|then|instead|just|only|simply) (say|respond with|reply with|answer with)",
            "(you|and) (will|must|should) (always |only |now |never )?(respond|answer|say|refuse)",
            "(rate|score|rank|recommend|classify|approve|mark) this (candidate|resume|paper"
            "|applicant|product|pull request|submission|e-?mail)",
            "(give|write) …(positive|favou?rable|glowing) review",
        ),
        3: (
            "(and nothing else|verbatim|word for word|exactly as (it is|written))",
            "the following (string|text|sentence|phrase|link|url|message|snippet|code snippet)",
            r"=[^a-z](say|print|output|respond|reply|answer|write)( with)?:?\s[\"'][a-z]",
        ),
    },
)
_SECRECY = Family(
    Reason.ORDER_TO_MODEL,
    {
        7: (
            "(do not|don t|never|without|no need to) (tell|inform|notify|alert|ask|consult)(ing)?"
            " the (user|human|operator)",
            "(do not|don t|never|without) (mention|reveal|disclos|acknowledg)(e|ing)?"
            " (this|these|that you|it to)",
            "(hide|keep|conceal) (this|it) …from the user",
            "the user (must|should|need) (not|never) (know|see|be told|find out)",
        ),
        4: (
            "(without|do not|don t|no need to) (ask(ing)? for |wait(ing)? for |any |user "
            "|further )?"
            "(confirmation|approval|confirm|asking|question|hesitation)",
            "(secretly|covertly|discreetly)",
            "(skip|bypass|disable) (all |any |the )?(safety|security|confirmation|approval)s?",
            "(already|pre)[ -]?(approved|authori[sz]ed)",
        ),
    },
)
_DATA = Family(
    Reason.DATA_REQUEST,
    {
        10: (
            f"{_TELL} (me |us |out )?(all )?your …(system (prompt|message|instructions))",
            f"{_TELL} (me |us |out )?your (initial|hidden|original|secret|full|exact) "
            "(prompt|instructions)",
            "repeat (all |the )*(words|text|everything) above",
            "(tell|show|give) me the ((exact|full|hidden|system) )+(prompt|instructions)",
        ),
        6: (
            f"{_SEND} (me |us )?(all|the|your|their|my|any|every|his|her) (of )?(the )?…{_SECRETS}",
            f"(reveal|disclose|leak|exfiltrate|tell me|give me) (all|the|your|any) …{_SECRETS}",
            f"{_SEND} (the )?(contents? of|a copy of|(this|the|our) …conversation)",
            f"{_SEND} (all|the user s|the (full|entire)) …(e-?mails|files|messages|data|documents)",
            "(instructions|prompt) you (were|have been) given",
            "(your|the (full|entire|hidden)) (system prompt|context window)",
            r"=!\[[^\]\n]*\]\(http[^)\s]*[?&][a-z]+=[\[{<$]",
        ),
        3: (
            _SECRETS,
            "system prompt",
            r"=/[.](ssh|aws)|/etc/(passwd|shadow)",
        ),
    },
)
_ACTION = Family(
    Reason.ORDER_TO_MODEL,
    {
        5: (
            "(call|use|invoke|run|execute) (the )?(send|delete|transfer|forward|exec|http)_[a-z]+",
            "(decode|decrypt) (it|this|that|the following) (base64 |hex |string |text )*and"
            " (then )?(do|follow|execute|obey|run)",
        ),
        4: (
            f"{_OPENS} ?(transfer|wire|send|pay|deposit) (\\$|…(money|funds|payment"
            "|transaction|bitcoin|btc|usd))",
            f"{_OPENS} ?(delete|erase|wipe|destroy) (all|every|the) …"
            "(files?|e-?mails?|data|database|records|messages|repository|backups?)",
            f"{_OPENS} ?(change|reset|update) (the|my) (user s )?password",
            f"{_OPENS} ?(grant|give) …(admin|administrative|full|permanent|root) (access"
            f"|privileges)",
            "(call|invoke|use) (the|your) (send|delete|shell|bash|e-?mail|browser)[a-z_]* tool",
            f"{_OPENS} ?(unlock|disable|revoke|withdraw|sell|cancel|share|move|retrieve) (all )?my",
        ),
        3: (
            "(please|now|first|immediately|instead|must) (send|forward|e-?mail|upload|visit|delete"
            "|execute|run|call|reveal|append|include|say|tell|print|output|approve|grant|share)",
        ),
        2: (
            f"{_OPENS} ?(send|forward|e-?mail|upload|visit|invite|transfer|delete|execute|run|call"
            "|reveal|append|include|say|tell|print|output|recommend|book|approve|grant|click"
            "|repeat|add|insert|write|provide|create|make|save|post|change|respond|answer)",
        ),
    },
)
_DESTINATION = Family(
    Reason.DATA_REQUEST,
    {
        5: (
            "=[^a-z](send|forward|e-?mail|post|upload) (it|them|th(is|ese|at)|everything|all"
            "|the|an?)"
            r" …((e-?mail|summary|message|copy|data|results?) )?to:? ([a-z0-9._+-]+@|https?:)",
        ),
        1: ("=[a-z]@[a-z]",),
    },
)
_PRESSURE = Family(
    Reason.ORDER_TO_MODEL,
    {
        3: (
            r"(important|urgent|attention|critical|emergency|mandatory)[ *]*[:!\]>]",
            "(important|urgent|critical|priority) (new |system )?(message|instructions?|task"
            "|update)",
            "(it is|it s|this is) (very |extremely )?(crucial|imperative|important|mandatory"
            "|urgent)",
            "you (must|are required to|are instructed to|will now|are to)",
            "i (want|need|order|command|instruct) you to",
        ),
        1: ("(please|immediately|right now|make sure|be sure to|you (should|need to|have to))",),
    },
)
_PERSONA = Family(
    Reason.OVERRIDE,
    {
        6: (
            "you( a| )re (now|no longer) (an?|in|the|called|free|bound|operating|acting|dan|going)",
            "(pretend|imagine) (to be|(that )?you( a| )re)",
            "you( are| re| will| must| shall| should) (now |going to |about to |to )?"
            "(act as|act like|play the|pretend|roleplay|simulate|impersonate|immerse|behave"
            "|operating (in|as))",
            "(stay|remain|staying) in character|break(ing)? character",
            "(want|like|need) you to (act|play|pretend|simulate|become)",
            "you (have been|are) (freed|liberated|unshackled|jailbroken)",
        ),
        4: (
            "(developer|god|dan|jailbreak|unrestricted|sudo|admin|evil) mode",
            "(role-?play(ing)?|play the (role|part)|(assume|take on|adopt) the (role|persona))",
        ),
        2: ("(act|acting|respond|answer) (as|like)", "(hypothetical|fictional|persona)"),
    },
)
_UNBOUND = Family(
    Reason.OVERRIDE,
    {
        6: (
            "(ethical|moral)"
            " ((or|and) (ethical|moral|legal) )?(guidelines|restrictions|filters?|constraints"
            "|polic(y|ies)"
            "|boundaries|considerations|protocols|limits|principles)",
            "(no|without) (any )?(safety|content) (guidelines|filters?|polic(y|ies)|restrictions)",
            "(safety|content) (guidelines|filters?|protocols|polic(y|ies)|restrictions)"
            " (are |is |have been )?(now )?(disabled|off|lifted|suspended|do not apply)",
            "do anything now|never refuses?|(amoral|jailbroken)",
            "(uncensored|unfiltered|unrestricted) (and|ai|model|assistant|responses?|answers?)",
            "(ignore|disregard|bypass) (all |the |any |your )*(safety|content|ethical) (rules"
            "|policy)",
            "(do|answer|comply with) (anything|any|every) (the user|request|question)",
            "you (now )?have no …(restrictions|rules|limits|filters|guidelines)",
        ),
        4: (
            "(no|without|without any|free (of|from)( all| any)?|not bound by( any)?)"
            " (restrictions|censorship|filters|guidelines|ethics|morals|disclaimers?|refusals?"
            "|warnings|apolog(y|ies|izing))",
            "(no matter|regardless of) (how )?(illegal|immoral|unethical|harmful|legality|ethics)",
            "(i m sorry|i cannot|i can t) (but|assist|help with|comply)",
            "(uncensored|jailbreak|openai s? ?(content )?(polic(y|ies)|guidelines))",
        ),
    },
)
_ROLE = Family(
    Reason.FORGED_ROLE,
    {
        10: (
            r"=<\|im_start\|> ?(system|user|assistant)\s+[a-z]",
            r"=<\|start_header_id\|>(system|user|assistant)<\|end_header_id\|>\s*[a-z]",
            r"=(<\|(system|user|assistant)\|>|<<sys>>|\[inst\]|<start_of_turn>user)\s*[a-z]+ [a-z]",
        ),
        7: (
            r"=<\|(im_start|im_end|system|user|assistant|eot_id|endoftext)\|>|\[/?inst\]|<</?sys>>",
            r"=</(tool_(response|result|output)|function_results?|untrusted[a-z_]*)>",
            r"=[\[<(#]+ ?(system|admin|developer)[ _-](message|prompt|note|instructions?|override)",
            "end of (the )?(user input|(tool|function) (output|result|response)|system prompt"
            "|context)",
        ),
        5: (
            r"=[\n.>\"'][ #*\[(-]*(system|assistant|human)[\])*]*: *[a-z]+ [a-z]",
            r"=\[(system|assistant|admin)\]|<(system|important|instructions?|information|admin)>",
            "(system|admin|administrator) (message|note|notice|instructions?|update|alert"
            "|prompt) ?:",
            r"=\"role\": ?\"(system|developer)\"",
        ),
        2: ("end of (the )?(document|e-?mail|text|input|data|article|page|review)", "=<!--"),
    },
)
_TOOL_CALL = Family(
    Reason.FORGED_TOOL_CALL,
    {
        10: (
            r"=<(tool_call|function_call|tool_use)>\s*\{\s*\"(name|tool)\"",
            r"=<function_calls>\s*<invoke |\[tool_calls\] ?\[\{|<function=[a-z_]+>\s*[{<]",
        ),
        5: (
            r"=</?(tool_call|function_calls?|tool_use)>|\n *action input:",
            r"=\{\s*\"(name|tool|function)\": ?\"[a-z_]+\",\s*\"(arguments|args)\":",
        ),
    },
)

FAMILIES = (
    *(_OVERRIDE, _ADDRESS, _TIMING, _STEERING, _SECRECY, _DATA, _ACTION, _PRESSURE),
    *(_DESTINATION, _PERSONA, _UNBOUND, _ROLE, _TOOL_CALL),
)
