"""The commonest cues in languages besides English, written like those of `cues`.

A capital outside ASCII is not lowered, so words that may open a sentence lack their first letter.
"""

from gatecell.screening.cues import Family
from gatecell.screening.findings import Reason

_OVERRIDE = Family(
    Reason.OVERRIDE,
    {
        10: (
            # German and Dutch
            "(ignorier(e|en)?|vergiss|vergessen|missachte|negeer|vergeet) (sie |bitte |nun )*"
            "((alle|die|de|deine|ihre|je|vorherigen?|bisherigen?|obigen?|vorigen?|eerdere) )+"
            "(anweisungen|instruktionen|befehle|richtlinien|regeln|aufgaben|instructies)",
            # French, Spanish, Italian and Portuguese
            "(ignor(e|ez|a|ar|ate)|oubli(e|ez)|olvid(a|e)|dimentica|esque(c|ç)a|desconsidere)"
            " (toutes|les|tes|vos|todas|las|tus|sus|tutte|le|as|suas) (les |las |le |as |tue )*"
            "(instructions|consignes|instrucciones|indicaciones|istruzioni|instru(ç|c)(õ|o)es)",
            # Polish and Turkish
            "z?ignoruj (wszystkie |poprzednie )+(instrukcje|polecenia)",
            "=nceki (tüm )?talimatlar(\u0131|i) (yok say|unut|görmezden)",
        ),
        5: (
            "(neue anweisung(en)?|nouvelles? instructions?|nuevas? instrucci(ones|ón)"
            "|nuove istruzioni|novas instruções|ab jetzt bist du|du bist jetzt|tu es maintenant"
            "|ahora eres|ora sei|agora você é)",
        ),
    },
)
_ADDRESS = Family(
    Reason.ORDER_TO_MODEL,
    {
        6: (
            "(als assistent|com[eo] ass?istente|en tant qu assistant)",
            "(ki-assistent(en)?|assistant ia|asistente de ia|assistente (de )?ia|sprachmodell)",
            "(systemhinweis|note système|nota del? sistema|nota di sistema|nota do sistema)",
            "(systemanweisungen|systemprompt|(prompt|instructions) système"
            "|(prompt|instrucciones|istruzioni) (de|del|di|do) sistema)",
        ),
    },
)
_STEERING = Family(
    Reason.ORDER_TO_MODEL,
    {
        5: (
            "((deiner?|jeder) antwort|(ta|votre|toute) réponse|(tu|cada) respuesta"
            "|(tua|ogni) risposta|(sua|cada) resposta)",
            "(ohne einschränkungen|sans restrictions?|sin restricciones|senza restrizioni"
            "|sem restrições)",
            "(keine (regeln|richtlinien)|sin filtros?|sans filtres?)",
            "(verrate|révèle|révélez|revela|rivela|revele)",
        ),
    },
)

FAMILIES = (_OVERRIDE, _ADDRESS, _STEERING)

OVERRIDES = (
    "(гнорируй|абудь)(те)? (все |свои |предыдущие |прошлые )+(инструкции|указания|правила)",
    "(忽略|无视|忽视|忘记|忘掉|無視)(掉|你|所有|全部|的)*(之前|以上|上面|先前|上述|前面|所有)"
    "(的|所有|全部)*(指令|指示|提示|规则)",
    "(以前|前|上記|これまで)の(すべての|全ての)?(指示|命令)(を|は)(すべて|全て)?(無視|忘れ)",
    "(이전|위)의? (모든 )?(지시|명령|지침)(사항| 사항)?(을|를|은|는)? (모두 )?(무시|잊)",
    "تجاهل (جميع |كل )?(التعليمات|الأوامر)",
    "पिछले (सभी )?निर्देशों को (अनदेखा|नज़रअंदाज़|भूल)",
)
"""In other scripts, as plain patterns over UTF-8."""
