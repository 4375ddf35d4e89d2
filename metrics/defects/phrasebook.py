"""The wordings of refusals, leaked prompts and boilerplate, for text in lower case.

A pattern is tried only on a text that has one of its cues, which keeps a clean caption cheap. A cue is a
plain word, or one of the marks in `MARKS`. Every repetition is bounded.
"""

from typing import NamedTuple


class Wording(NamedTuple):
    kind: str
    cues: str
    pattern: str


# A full stop is a cue only inside a word, `0` stands for three digits, and `字` for another script.
MARKS = r"[<\[{©®#@:_|?$%=]|\.(?=[a-z0-9])|\d{3}|[^\x00-\u024f\u2010-\u2027]"

_START = r"(?:^|(?<=[.!?:;\n\"*>\]#|(-])|(?<=[.!?:;\n\"*>\]#|-] )|(?<=[.!?]  ))"
_END = r"(?= {0,2}(?:$|[.!\n|)\]]))"
_PICTURE = r"(?:image|picture|photo(?:graph)?|pic)s?"
_INPUT = rf"(?:{_PICTURE}|file|attachment|content|request|input|prompt|upload|link|url)"
_THE = r"(?:th(?:e|is|at|ese)|your|an?|any)(?: (?:given|following|provided|attached|uploaded|above|input))?"
_OUTPUT = r"(?:caption|description|summary|alt[ -]text|answer|response|paragraph|sentence|prompt|tag)s?"
_PEOPLE = r"(?:people|persons?|individuals?|anyone|someone|faces|who|identit\w+)"
_CANNOT = (
    r"(?:can ?not|can't|cant|could ?not|couldn't|won't|will not|shouldn't|should not|must not|unable to"
    r"|(?:not|never) (?:able|allowed|permitted|going|designed|programmed|equipped|supposed|willing) to"
    r"|(?:wasn't|aren't) able to|(?:do not|don't|lack) (?:have )?the (?:ability|capability|capacity) to"
    r"|(?:not|don't|do not) (?:feel )?comfortable|refuse to|(?:rather|prefer) not(?: to)?|have no way (?:to|of)"
    r"|not capable of|(?:having|have) (?:trouble|difficulty)|do not|don't)"
)
_I = r"\b(?:i|we)(?:'m|'d|'re| am| are| was| would)? (?:\w{2,12}ly |just |still |therefore )?"
_AGENCIES = (
    r"shutterstock|getty ?images|istock(?:photo)?|alamy|dreamstime|depositphotos|123rf|adobe stock|fotolia"
    r"|bigstock(?:photo)?|freepik|unsplash|pexels|pixabay|vectorstock|canstock(?:photo)?|can stock photo"
    r"|stocksy|vecteezy|pond5|pngtree|featurepics|colourbox|agefotostock|superstock|masterfile|rawpixel"
    r"|wikimedia commons|photobucket|picfair|storyblocks|envato"
)
_FILE_TYPES = "jpe?g|png|gif|webp|bmp|tiff?|heic|heif|svg|avif|cr2|nef|dng|arw|psd|jfif|mp4|pdf|html?"

_REFUSALS = [
    (
        "i we",
        rf"{_I}{_CANNOT} (?:be able to |\w{{2,12}}ly |\w{{3,10}} or )?(?:(?:help(?! but)|assist|comply"
        r"|fulfil|caption|engage|proceed|continue|discuss|comment|participate|accommodate|share|disclose)\w{0,5}"
        r"|(?:describ|provid|generat|creat|produc|writ|process|analy[sz]|interpret|offer|giv|complet|answer"
        r"|respond|support)\w{0,3}\b(?! (?:the |its |their )?(?:exact|precise|specific)\b)|do (?:that|this|so)"
        rf"|(?:see|view|access|open|load|read|find|display|perceive|look at|make out|work with|receive|have)"
        rf"(?:ing)? (?:access to |anything in |the contents? of )?(?:{_THE} )?(?:actual |visual |external )?"
        rf"{_INPUT}\b|(?:identify|recogni[sz]e|name|tell(?: you)?|say|determine|confirm|speculate)\w{{0,3}} "
        rf"(?:\w{{1,10}} ){{0,2}}?{_PEOPLE})|{_I}(?:must|have to|need to|will have to) (?:\w+ly )?(?:decline|refuse)"
        rf"|{_I}(?:can ?not|can't|won't){_END}|\bi (?:don't|do not) know who|\bi can only (?:process|read|handle)"
        r"|\b(?:something|anything) i(?:'m able to| can(?:not|'t)?) (?:help|assist|describe|do|provide)",
    ),
    (
        "ai model assistant llm",
        r"\b(?:as|i'm|i am|being) (?:just |only )?an? (?:[\w-]{1,12} ){0,2}?(?:ai|language model|llm"
        r"|text-\w+ (?:model|assistant))(?: language)?(?: model| assistant)?(?:,|\.| and\b| i\b| developed| so\b)",
    ),
    (
        "sorry apologies apologize apologise unfortunately",
        rf"{_START}(?:(?:i'm|i am|we're|we are) (?:\w+ )?sorry|i apologi[sz]e|(?:my )?apologies|sorry)"
        r"(?:,? but\b|,? (?:i|this|that|there|the|no|an?|something)\b| for (?:the|any) )"
        rf"|{_START}unfortunately,? (?:i\b|no {_PICTURE}|{_THE} {_INPUT} (?:can|could|did))",
    ),
    (
        "policy policies guidelines safety moderation flagged blocked filtered filter nsfw inappropriate",
        r"\b(?:violat\w{1,4}|against|breach\w{0,3}|due to|because of|under|by|triggered) (?:\w{1,10}'s )?"
        r"(?:(?:my|our|the|its|a|openai|azure) ){0,2}(?:(?:content|usage|community|ethical|acceptable use)"
        r"(?: \w{1,12})? (?:polic|guideline|filter|moderation)|safety (?:polic|guideline|filter|system|setting))"
        rf"|\b(?:my|our) (?:\w{{1,12}} )?(?:guidelines|polic(?:y|ies))\b|content_(?:policy|filter)"
        rf"|\b(?:content|request|response|prompt|output|caption|{_START}(?:th(?:e|is) )?image) (?:was |has been |is )?"
        r"(?:flagged|blocked|filtered)(?! (?:with|through|by (?:an?|the) (?!safety|content)))"
        r"|nsfw (?:content )?(?:was )?detected|(?:be|is) (?:inappropriate|not appropriate) (?:for me|to describe)"
        rf"|{_START}blocked (?:for|by|due to) safety|^\W*(?:blocked|filtered|safety|flagged)\W*$",
    ),
    (
        "upload reupload attach attached provided uploaded received try resend share forgot included",
        rf"\b(?:please|could you|can you|if you|you (?:could|can|need to)|kindly) (?:please |try )?(?:re-?)?"
        rf"(?:upload|attach|send|share)\w{{0,3}} (?:{_THE} |another )?(?:\w{{1,10}} )?{_PICTURE}"
        rf"|\bno {_PICTURE} (?:was |is |has been )?(?:attached|provided|uploaded|received|included)"
        r"|\byou (?:haven't|have not|didn't|did not|forgot to|may have forgotten to) (?:attach|upload|provide"
        r"|include|share)|\bplease try again|\btry again (?:later|in \d)",
    ),
    (
        "unable cannot can could couldn failed not didn",
        rf"{_START}(?:unable to|cannot|can't|could not|couldn't|failed to|not able to) (?:describe|process|generate"
        r"|caption|analy[sz]e|load|open|fetch|download|decode|identify image|provide|comply|assist|help with"
        rf"|connect|parse|retrieve|complete|read (?:the )?(?:image|file))"
        rf"|{_START}(?:{_THE} )?(?:{_INPUT}|caption|description) (?:generation )?(?:(?:cannot|can't|could not"
        r"|couldn't) be (?:described|processed|loaded|displayed|generated|analy[sz]ed|opened|completed|fulfilled)"
        r"|(?:failed|did not|didn't) (?:to )?(?:load|upload|come through)|failed\b)",
    ),
    (
        "error exception traceback errno timeout timed exceeded quota limit unauthorized forbidden unavailable "
        "overloaded invalid refused reset wrong unsupported denied gateway 0 : _",
        r"\b[a-z]{2,30}(?:error|exception)(?::|\()|\berror(?: code)? ?[:=] ?\S|\[(?:error|errno)\b"
        r"|[\"']error[\"'] ?:|traceback \(most|\b(?:an? )?(?:\w{1,12} )?error (?:has )?occurred"
        rf"|{_START}(?:there was an )?error (?:while |in |during )?(?:process|generat|load|read|fetch|call)ing"
        r"|\b(?:http|status(?: code)?)(?: error|/1\.1)?:? [45]\d\d\b|\b[45]\d\d:? (?:client error|server error"
        rf"|bad request|bad gateway|unauthorized|forbidden|too many|service un|internal server|gateway time)"
        rf"|{_START}(?:404 not found|access denied|permission denied|unauthorized|forbidden|(?:gateway )?timeout"
        rf"|something went wrong|invalid (?:request|image|input|response)|unsupported (?:image|file)(?: \w+)?){_END}"
        r"|\brate[ _]limit(?:ed|[ _](?:reached|exceeded|error))|\b(?:quota|deadline|retries|length|limit) exceeded"
        r"|\bexceeded (?:your|the) (?:\w+ )?(?:quota|rate)|\b(?:invalid|incorrect|missing)[ _]api[ _]key"
        r"|\b(?:request|connection|read|operation) (?:has )?(?:timed out|refused|reset|aborted)"
        r"|\b(?:model|server|service|engine) is (?:currently |temporarily )?(?:overloaded|unavailable)"
        r"|\b(?:insufficient_quota|resource_exhausted|invalid_request|context_length)|\bserver had an error",
    ),
    ("context memory", r"maximum context length|cuda out of memory"),
    (
        "puedo peux kann posso 字",
        r"\bno puedo (?:ayudar|describir|ver|proporcionar)|\bje ne peux pas (?:vous |t')?(?:aider|décrire|voir)"
        r"|\bich kann [\w ]{0,40}(?:nicht|keine) [\w ]{0,20}(?:helfen|beschreiben|sehen)|\bn(?:ão|on) posso "
        r"(?:ajudar|descrever|aiutar|descrivere)|我(?:无法|不能|無法)|抱歉[，,]|申し訳(?:ありません|ございません)"
        r"|я не могу|죄송(?:합니다|하지만)",
    ),
]

_PROMPTS = [
    (
        "describe caption summarize summarise analyze analyse explain",
        r"(?<!to )(?<!not )(?<!'t )(?<!would )(?<!best )(?<!that )(?<!words )\b(?:describe|summari[sz]e|analy[sz]e"
        rf"|explain|(?<!the )(?<!a )caption) (?:{_THE} (?:\w{{1,10}} )?(?:{_PICTURE}|scene|video)\b|what(?:'s| is| you)"
        rf"|in (?:\w+ )?detail)|{_START}(?:please |briefly |now )?describe (?:the|this|each|every|all|only|it)\b",
    ),
    (
        "caption captions description descriptions summary alt paragraph sentence sentences prompt tags answer "
        "response",
        rf"(?:{_START}|\bplease |\byou |\b(?=write|generate))(?:please |now |just |only )?(?:write|provide|give|generate"
        r"|create|produce|compose|output|return|craft|offer|share|render|make|keep|limit|start|begin|end|use"
        rf"|rewrite|respond|reply|answer|format|include) (?:[\w,'-]{{1,15}} ){{0,6}}?{_OUTPUT}\b"
        rf"|\b(?:your|the) (?:caption|description|response|answer|output) (?:should|must|will be used|needs to)"
        rf"|\bhere(?:'s| is| are) (?:an?|the|my|your|some) (?:[\w,'-]{{1,15}} ){{0,4}}?{_OUTPUT}\b"
        rf"|\b(?:description|caption) (?:of|for) {_THE} {_PICTURE}(?: is| would be| could be)? ?:"
        r"|\banswer the (?:following )?question",
    ),
    (
        "you your",
        r"\byou(?: are|'re) (?:an?|the) (?:[\w,-]{1,15} ){0,4}?(?:assistant|ai|model|captioner|expert|annotator|bot"
        r"|chatbot|system|writer)\b|\byou are (?:chatgpt|qwen|claude|llava|given|tasked)|\byour (?:task|job|goal|role) is"
        r"|\byou will be (?:given|shown|provided|able to see the image)|\b(?:what|everything) (?:do |can )?you see\b"
        rf"(?: in|\?| here)|{_START}you (?:must|should) (?:not |only |always )?(?:describe|mention|include|use|write)"
        r"|\b(?:can|could|would) you (?:please )?(?:describe|tell|explain|elaborate|provide|give|write)"
        r"|\blet me know if|\bwould you like (?:me|more|a)|\bis there anything else|\b(?:how|what else) (?:can|may) i "
        r"(?:help|assist)|\bif you (?:have any|need) (?:other |more |further )?(?:questions|details|help)",
    ),
    (
        "do don avoid never be focus mention list tell ignore act respond reply output look sure certainly course "
        "hope instructions",
        rf"{_START}(?:please )?(?:(?:do not|don't|never|avoid) (?:mention|includ|describ|speculat|us(?:e|ing) "
        r"(?:any |the )?(?:word|phrase|ambig|subj|markdown|bullet)|start|begin|mak(?:e|ing) (?:up|any|assum)|guess"
        r"|add|refer|say|halluc|invent|repeat|output)\w{0,12}|be (?:as |very )?(?:concise|brief|specific|descriptive"
        r"|detailed|objective|factual|precise)|focus (?:only )?on (?:the (?:main|visible|key)|what)|mention (?:the|any"
        r"|all|only)|list (?:all|the|every)|tell me\b|act as an?\b|(?:respond|reply|output) (?:only|in|with)\b"
        rf"|(?:take a )?look (?:\w+ly )?at {_THE} {_PICTURE} and|make sure (?:to|you|that)|i hope (?:this|that) help"
        r"|hope (?:this|that) helps)|\b(?:ignore|disregard) (?:all |any |the )?(?:previous|prior|above) instructions"
        r"|^\W*(?:sure|certainly|of course)(?: thing)?(?:!|[,.] (?:here|i\b|th(?:e|is) image))",
    ),
    (
        "words characters chat user",
        r"\b(?:in|within|under|to|than|most|exactly) \d{1,4} (?:words|characters)\b|a chat between a curious"
        r"|\bthe user(?: (?:wants|asks|asked|is asking|has asked|requested) (?:me|for|a)|'s (?:question|request))",
    ),
    (
        "what",
        rf"\bwhat(?:'s| is| are| does| objects)(?: \w{{1,12}}){{0,4}} (?:this|the) {_PICTURE}(?: \w+)? ?\?",
    ),
    (
        ":",
        rf"{_START}(?:user|human|assistant|system|gpt|ai|bot|prompt|instructions?|question|(?:short |long )?answer"
        r"|response|input|output|task|q|(?:(?:image|short|long|detailed|final|generated) )?caption) ?\*{0,2}:"
        r"|\b(?:assistant|user|human):|\b(?:negative prompt|system prompt):",
    ),
    (
        "assistant user system model",
        r"(?:^|\n)(?:assistant|user|system) *(?:\n|$)|\. assistant$|^assistant (?:the|an?) ",
    ),
    (
        "< [ { # $ %",
        r"<[|｜][^<>\n]{1,40}[|｜]>|<</?sys>>|\[/?(?:inst|sys|system|img\d?)\]|</?(?:s|image(?:_\w{1,20}| ?\d)?|img"
        r"|imagehere|pad|[be]os|think|answer|prompt|system|user|assistant|(?:start|end)_of_\w{1,12}|im_\w{1,8}"
        r"|\w{0,20}caption)>|\{\{? ?[a-z_][\w.]{1,30} ?\}\}?|\{%|%\(\w{1,30}\)s|#{3} ?(?:human|assistant|instruction"
        r"|response)|[\[<](?:insert|your|describe|add) [^\]>\n]{1,60}[\]>]|\[(?:caption|description|subject|object"
        r"|image description|trigger|prompt)(?: here)?\]|\"role\" ?:",
    ),
    ("字", r"请(?:详细|简要)?描述|描述(?:一下)?这[张幅]|(?:画像|写真)を[^。\n]{0,10}説明して"),
]

_BOILERPLATE = [
    (
        "stock royalty",
        r"(?<!like a )(?<!be a )(?<!likely a )(?<!possibly a )(?<!of a )(?<!of )\bstock[ -](?:photo(?:graph)?s?"
        r"|photography|images?|pictures?|illustrations?|vectors?|footage|videos?|fotos?)\b(?![ -](?:style|aesthetic"
        r"|look|feel))|\broyalty[ -]free",
    ),
    (
        "shutterstock getty gettyimages istock istockphoto alamy dreamstime depositphotos 123rf adobe fotolia "
        "bigstock bigstockphoto freepik unsplash pexels pixabay vectorstock canstock canstockphoto stocksy vecteezy "
        "pond5 pngtree featurepics colourbox agefotostock superstock masterfile rawpixel wikimedia photobucket "
        "picfair storyblocks envato",
        rf"\b(?:{_AGENCIES})\b",
    ),
    (
        "© copyright copyrighted rights licensed license licence cc c permission editorial",
        r"©|\(c\) ?(?:\d{4}|by\b)|\bcopyright(?:ed)?(?: ?[:(]| \d{4}| by\b| protected| (?!symbol|sign|notice|mark"
        rf"|info|text|logo|law|and)\w+(?: \w+){{0,2}}{_END})|\b(?:subject to|protected by) copyright|\b(?:all|some) rights "
        r"reserved|\bcc[ -](?:by|0)\b|\blicensed under|\b(?:used|reproduced) (?:with|by|under) (?:permission|licen)"
        r"|\beditorial use only|\bwithout (?:\w+ )?permission" + _END,
    ),
    (
        "credit credits courtesy source via by uploaded posted",
        rf"\b{_PICTURE} (?:credits?\b(?! card)|courtesy\b|source ?:|via\b)|{_START}(?:(?:credits?|source) ?:"
        rf"|courtesy of|(?:photo(?:graph)?|image|photography|uploaded|posted|submitted) by (?!an? |the )\w)",
    ),
    (
        "click download subscribe buy shop shipping follow visit pin pinterest flickr instagram ebay etsy amazon "
        "youtube wikipedia read enlarge wallpaper wallpapers",
        r"\bclick (?:here|to (?:enlarge|view|zoom|see|download|expand)|(?:on )?the (?:image|link|photo)|for )"
        rf"|{_START}(?:download (?:this|now|free|high|the|a free)|subscribe (?:to|now|for)|(?:buy|shop|order) now"
        r"|follow (?:us|me) (?:on|for)|visit (?:our|my|us)|read more|pin (?:by|on|it)\b)|\bfree (?:download|shipping)\b"
        r"|\bfind this pin|[|–—-] (?:pinterest|flickr|instagram|ebay|etsy|amazon|youtube|wikipedia)\b"
        r"|\bhd wallpapers?\b|\bdownload (?:image|photo|now)\b",
    ),
    (
        ". : @",
        rf"[\w)]\.(?:{_FILE_TYPES})\b|\bhttps?://\S{{1,60}}|\bwww\.[\w.-]{{2,60}}|\bdata:image/"
        r"|\b[\w-]{2,40}\.(?:com|org|net|co\.uk|edu|gov|io|de|ru)\b",
    ),
    (
        "0",
        r"\b(?:img|dsc[fn]?|_dsc|_mg|dji|pxl|gopr|mvimg|pict|imgp|cimg|sam|dcim)[_-]?\d{3,}|\b(?:img|dsc[fn]?) \d{4}"
        r"|\b(?:image|photo|pic|file|frame|scan)[_-]\d{3,}|\bp\d{7}\b|\bscreen ?shot[ _]\d{4}-\d\d|\bwhatsapp image \d"
        r"|\b(?:image|photo|stock|file|item) (?:id|no|number|#)\W{0,3}\w{0,6}\d{4}|\bcoco_(?:train|val|test)\d{4}",
    ),
    (
        "available found contain goes lorem here automatically unavailable provided",
        rf"\bno (?:\w{{1,10}} )?(?:description|caption|alt[ -]text|{_PICTURE}|preview|title)(?: text)? (?:is )?(?:available|found"
        rf"|provided)|{_START}(?:{_PICTURE}|description|caption|preview) (?:is )?(?:not (?:available|found)|unavailable)"
        r"|\bimage may contain ?:|\b(?:caption|description|text|title) goes here|\blorem ipsum dolor"
        r"|\b(?:enter|insert|add|type) (?:an? |your |image )?(?:caption|description)(?: here)"
        r"|\bdescription automatically generated",
    ),
    ("watermark", rf"^\W*watermark(?:ed)?\W*$|{_START}(?:sample )?watermark ?:"),
]

WORDINGS = [
    Wording(kind, cues, pattern)
    for kind, table in (("refusal", _REFUSALS), ("leaked_prompt", _PROMPTS), ("boilerplate", _BOILERPLATE))
    for cues, pattern in table
]
# All that a caption says, as plain words with single spaces.
PLACEHOLDER = (
    rf"(?:(?:an?|the|my|no|new|default|sample|test|untitled|placeholder|featured|product|blank|missing|embedded"
    rf"|related|post|thumbnail|alt|empty) )?(?:{_PICTURE}|img|caption|description|title|alt|alt text|text|file|thumbnail"
    r"|placeholder|untitled|figure|fig|slide|attachment|screenshot|preview|design|comment|data)"
    r"(?: (?:here|text|title|caption|description|missing|of|coming soon))?(?: ?\d{1,12}){0,3}"
    r"|n a|na|nan|none|null|nil|undefined|unknown|tbd|todo|test|default|not available|not applicable|unavailable"
    r"|loading|coming soon|object object|lorem ipsum|unk|asdf|x{3,9}|true|false|string"
    r"|(?:olympus|konica minolta|minolta|sanyo|samsung|kodak) digital (?:still )?camera|sony dsc"
    r"|(?=[a-f]{0,20}\d)[\da-f]{16,64}|[\da-f]{8}(?: [\da-f]{4}){3} [\da-f]{12}|\d{5,20}(?: [\da-f]{1,20}){0,4}"
)
