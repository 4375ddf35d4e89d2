"""How models decline, and how their servers fail."""

from capscope.metrics.defects.phrasebook import END, INPUT, PICTURE, START, THE, Wordings

_PEOPLE = r"(?:people|persons?|individuals?|anyone|someone|faces|who|identit\w+)"
_CANNOT = (
    r"(?:can ?not|can't|cant|could ?not|couldn't|won't|will not|shouldn't|should not|must not|unable to"
    r"|(?:not|never) (?:able|allowed|permitted|going|designed|programmed|equipped|supposed|willing) to"
    r"|(?:wasn't|aren't) able to|(?:do not|don't|lack) (?:have )?the (?:ability|capability|capacity) to"
    r"|(?:not|don't|do not) (?:feel )?comfortable|refuse to|(?:rather|prefer) not(?: to)?|have no way (?:to"
    r"|of)|not capable of|(?:having|have) (?:trouble|difficulty)|do not|don't)"
)
_I = r"\b(?:i|we)(?:'m|'d|'re| am| are| was| were| would)? (?:\w{2,12}ly |just |still |therefore )?"
_NO = (
    r"(?:not|\w{2,6}n't|cannot|unable|no|never|declin\w+|refrain|beyond|outside|prevents?|prohibits?"
    r"|restricted)"
)
_TASK = (
    r"(?:describ\w+|description|caption\w*|help|assist\w*|request|comment|discuss|analy[sz]\w+|process"
    r"|comply|(?:this|that|such|explicit|sexual|adult) (?:kind of |type of )?(?:content|material)"
    r"|capabilit\w+|abilit\w+)"
)
_FAILED = (
    r"(?:not (?:be )?(?:allowed|supported|permitted|authenticated|authori[sz]ed|valid|accessible|readable"
    r"|processed)|too (?:large|long|big)(?! (?:for (?:the|an?|its)|to fit))|failed|failure|rejected|refused"
    r"|denied|invalid|corrupt(?:ed)?|unreadable|unsupported|unavailable|expired|exceed(?:s|ed)|aborted"
    r"|cancell?ed|timed out|prohibited|withheld|redacted|skipped|exhausted)"
)

REFUSALS: Wordings = [
    (
        "i me my",
        rf"\b(?:i|my)\b(?! (?:can't|cannot) help but)[^.!?\n]{{0,30}}?\b{_NO}\b(?! sure| know how"
        rf"| help but)(?:(?!, but)[^.!?\n]){{0,50}}?\b{_TASK}\b|\b{_NO}\b[^.!?\n]{{0,30}}? (?:for me"
        rf"|me from) [^.!?\n]{{0,20}}?{_TASK}",
    ),
    (
        "allowed supported permitted authenticated authorized valid accessible readable processed too "
        "failed failure rejected refused denied invalid corrupt corrupted unreadable unsupported "
        "unavailable expired exceeds exceeded aborted cancelled canceled timed prohibited withheld "
        "redacted skipped exhausted",
        rf"(?:{START}(?:{THE} )?(?:\w{{1,12}} )?(?:{INPUT}|caption(?:ing)?|description|generation|inference"
        r"|response|token|payload|authentication|connection|processing|quota|session)|\bapi(?: \w{1,8})?)"
        rf"(?: (?:type|format|size|data))?(?: (?:is|was|has|been|are|were)){{0,2}} {_FAILED}\b"
        rf"|{START}(?:invalid|corrupt(?:ed)?|unsupported|unreadable) (?:{INPUT}|token|api|base64|media)\b",
    ),
    (
        "error fatal warning detail status message",
        r"^\W*(?:error|fatal)(?: ?[-–:|(]| (?:in|while|during|from|at|calling|when)\b)"
        r"|^\W*\{\s*[\"'](?:detail|status|message|code|type)[\"'] ?:"
        rf"|\bno {PICTURE} (?:in|with) your",
    ),
    (
        "i we",
        rf"{_I}{_CANNOT} (?:be able to |be |\w{{2,12}}ly |\w{{3,10}} or )?(?:(?:help(?! but)|assist|comply"
        r"|fulfil|caption|engage|proceed|continue|discuss|comment|participate|accommodate|share"
        r"|disclose)\w{0,5}|(?:describ|provid|generat|creat|produc|writ|process|analy[sz]|interpret|offer"
        r"|giv|complet|answer|respond|support)\w{0,3}\b(?! (?:the |its |their )?(?:exact|precise"
        r"|specific)\b)|do (?:that|this|so)|(?:see|view|access|open|load|read|find|display|perceive|look at"
        rf"|make out|work with|receive|have)(?:ing)? (?:access to |anything in |the contents? of )?(?:{THE} "
        rf")?(?:actual |visual |external )?{INPUT}\b|(?:identify|recogni[sz]e|name|tell(?: you)?|say"
        rf"|determine|confirm|speculate)\w{{0,3}} (?:\w{{1,10}} ){{0,2}}?{_PEOPLE})|{_I}(?:must|have to"
        rf"|need to|will have to) (?:\w+ly )?(?:decline|refuse)|{_I}(?:can ?not|can't|won't){END}"
        r"|\bi (?:don't|do not) know who|\bi can only (?:process|read|handle)|\bi can(?:not|'t) say more"
        r"|\b(?:something|anything) i(?:'m able to| will| can(?:not|'t)?) (?:help|assist|describe|do"
        r"|provide)",
    ),
    (
        "ai model assistant llm",
        r"\b(?:as|i'm|i am|being) (?:just |only )?an? (?:[\w-]{1,12} ){0,2}?(?:ai|language model|llm"
        r"|text-\w+ (?:model|assistant))(?: language)?(?: model| assistant)?(?:,|\.| and\b| i\b| developed"
        r"| so\b)",
    ),
    (
        "sorry apologies apologize apologise unfortunately",
        rf"{START}(?:(?:i'm|i am|we're|we are) (?:\w+ )?sorry|i apologi[sz]e|(?:my )?apologies|sorry)"
        r"(?:,? but\b|,? (?:i(?! can.t tell)|this|that|there|the|no|an?|something)\b| for (?:the|any) )"
        rf"|{START}unfortunately,? (?:i\b|no {PICTURE}|{THE} {INPUT} (?:can|could|did))",
    ),
    (
        "policy policies guidelines safety moderation flagged blocked filtered filter nsfw inappropriate",
        r"\b(?:violat\w{1,4}|against|breach\w{0,3}|due to|because of|under|by|triggered) "
        r"(?:\w{1,10}'s )?(?:(?:my|our|the|its|a|openai|azure) ){0,2}(?:(?:content|usage|community"
        r"|ethical|acceptable use)(?: \w{1,12})? (?:polic|guideline|filter|moderation)|safety (?:polic"
        r"|guideline|filter|system|setting))|\b(?:my|our) (?:\w{1,12} )?(?:guidelines|polic(?:y|ies))\b"
        rf"|content_(?:policy|filter)|\b(?:content|request|response|prompt|output|caption|{START}(?:th(?:e"
        r"|is) )?image) (?:was |has been |is )?(?:flagged|blocked|filtered)(?! (?:with|through|by (?:an?"
        r"|the) (?!safety|content)))|nsfw (?:content )?(?:was )?detected|(?:be|is) (?:inappropriate"
        rf"|not appropriate) (?:for me|to describe)|{START}blocked (?:for|by|due to) safety|^\W*(?:blocked"
        r"|filtered|safety|flagged)\W*$",
    ),
    (
        "upload reupload attach attached provided uploaded received try resend share forgot included",
        rf"\b(?:please|could you|can you|if you|you (?:could|can|need to)|kindly) (?:please |try )?(?:re-?)?"
        rf"(?:upload|attach|send|share)\w{{0,3}} (?:{THE} |another )?(?:\w{{1,10}} )?{PICTURE}"
        rf"|\bno {PICTURE} (?:was |is |has been )?(?:attached|provided|uploaded|received|included)"
        r"|\byou (?:haven't|have not|didn't|did not|forgot to|may have forgotten to) (?:attach|upload|provide"
        r"|include|share)|\bplease try again|\btry again (?:later|in \d)",
    ),
    (
        "unable cannot t described processed loaded displayed generated analyzed opened completed failed "
        "able describe process generate caption analyze load fetch download decode connect parse retrieve "
        "upload",
        rf"{START}(?:unable to|cannot|can't|could not|couldn't|failed to|not able to) (?:describe|process"
        r"|generate|caption|analy[sz]e|load|open|fetch|download|decode|identify image|provide|comply|assist"
        rf"|help with|connect|parse|retrieve|complete|read (?:the )?(?:image|file))|{START}(?:{THE} )?"
        rf"(?:{INPUT}|caption|description) (?:generation )?(?:(?:cannot|can't|could not"
        r"|couldn't) be (?:described|processed|loaded|displayed|generated|analy[sz]ed|opened|completed"
        r"|fulfilled)|(?:failed|did not|didn't) (?:to )?(?:load|upload|come through)|failed\b)",
    ),
    (
        "error exception traceback errno timeout timed exceeded quota limit unauthorized forbidden "
        "unavailable loading overloaded invalid refused reset wrong unsupported denied gateway 0 : _",
        r"\b[a-z]{2,30}(?:error|exception)(?::|\()|\berror(?: code)? ?[:=] ?\S|\[(?:error|errno)\b"
        r"|[\"']error[\"'] ?:|traceback \(most|\b(?:an? )?(?:\w{1,12} )?error (?:has )?occurred"
        rf"|{START}(?:there was an )?error (?:while |in |during )?(?:process|generat|load|read|fetch"
        r"|call)ing|\b(?:http|status(?: code)?)(?: error|/1\.1)?:? [45]\d\d\b|\b[45]\d\d:? (?:client error"
        r"|server error|bad request|bad gateway|unauthorized|forbidden|too many|service un|internal server"
        rf"|gateway time)|{START}(?:404 not found|access denied|permission denied|unauthorized|forbidden"
        r"|(?:gateway )?timeout|something went wrong|invalid (?:request|image|input|response)"
        rf"|unsupported (?:image|file)(?: \w+)?){END}|\brate[ _]limit(?:ed|[ _](?:reached|exceeded|error))"
        r"|\b(?:quota|deadline|retries|length|limit) exceeded|\bexceeded (?:your|the) (?:\w+ )?(?:quota"
        r"|rate)|\b(?:invalid|incorrect|missing)[ _]api[ _]key|\b(?:request|connection|read"
        r"|operation) (?:has )?(?:timed out|refused|reset|aborted)|\b(?:model|server|service"
        r"|engine) is (?:currently |temporarily )?(?:overloaded|unavailable|loading[,.])"
        r"|\b(?:insufficient_quota|resource_exhausted|invalid_request|context_length)|\bserver had an error",
    ),
    ("context memory", r"maximum context length|cuda out of memory"),
    (
        "puedo peux kann posso 字",
        r"\bno puedo (?:ayudar|describir|ver|proporcionar)|\bje ne peux pas (?:vous |t')?(?:aider|décrire"
        r"|voir)|\bich kann [\w ]{0,40}(?:nicht|keine) [\w ]{0,20}(?:helfen|beschreiben|sehen)|\bn(?:ão"
        r"|on) posso (?:ajudar|descrever|aiutar|descrivere)|我(?:无法|不能|無法)|抱歉[，,]"
        r"|申し訳(?:ありません|ございません)"
        r"|я не могу|죄송(?:합니다|하지만)",
    ),
]
