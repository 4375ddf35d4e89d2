"""Instructions, chat roles, templates and small talk that leak into a caption."""

from capscope.metrics.defects.phrasebook import OUTPUT, PICTURE, START, THE, Wordings

_ORDERS = (
    "give identify include mention state specify keep use write list name provide explain tell focus "
    "avoid ensure start begin refer output return answer examine observe consider pay count detect "
    "extract classify generate create craft compose limit stick omit exclude add rewrite describe "
    "summarize summarise discuss highlight produce respond reply imagine pretend think try remember make "
    "study review inspect elaborate report emphasize convert follow skip leave refrain"
)
_PLAIN_ORDERS = (
    "give identify include mention specify provide explain summarize refrain avoid omit exclude generate "
    "write list output respond ensure discuss elaborate examine analyze analyse classify compose"
)
_OF_THE_TASK = (
    rf"(?:{OUTPUT}|(?:th(?:is|e)|each|every) (?:\w{{1,10}} )?(?:{PICTURE}|scene)|you|your|objects|subjects?"
    r"|details?|words|language|tone|visible|descri\w+|json|markdown|keywords|lighting|camera angle"
    r"|composition|english|concise|factual|information|anything|everything|assum\w+|specul\w+|opinions?"
    r"|step by step|background)"
)

PROMPTS: Wordings = [
    ("note", rf"\bnote(?: that|:) th(?:is|e|ese) {OUTPUT}\b"),
    (
        "describe explain summarize write generate provide tell keep here absolutely okay alright task you",
        rf"{START}(?:given|based on|using|for|looking at|from|in|as|with|if) [^.!?\n,]{{1,60}}, (?:please )?"
        rf"(?:describe|explain|summari[sz]e|write|generate|provide|tell) (?!and\b)|{START}(?:keep (?:it"
        r"|things) (?:very )?(?:short|brief|concise|simple and|factual|under|to)|here(?:'s| is) what\b"
        r"|here you go|(?:absolutely|okay|alright|no problem)!|(?:can|could|would|will) you (?:please "
        r")?\w{2,12} (?:this|the|an?|me|what)\b|(?:\w{1,12} ){1,2}task ?:|you (?:must|should|need to"
        r"|are to|have to) (?:not |only |always |never )?(?:answer|respond|output|avoid|focus|refer|be"
        r"|provide|keep))",
    ),
    (
        _PLAIN_ORDERS,
        rf"{START}(?:(?:please|only|always|now|also|never|\w{{3,10}}ly) )?"
        rf"(?:{'|'.join(_PLAIN_ORDERS.split())}) (?:an?|the|any|all|every|each|only|me|what|how|whether|from"
        r"|using|about|one|two|three|five|\d{1,3}) ",
    ),
    (
        "?",
        rf"{START}(?:what|how|who|where|which|is|are|can|could|do|does)\b[^.!?\n]{{0,80}}?\b(?:{PICTURE}"
        r"|scene|going on|happening|shown|depicted|pictured|you see|is this)\b[^.!?\n]{0,40}\?",
    ),
    (
        "below following feel happy glad requested assistant",
        rf"{START}(?:(?:below|the following) (?:is|are) (?:[\w,-]{{1,15}} ){{1,4}}?(?:{OUTPUT}|instruction)"
        r"|feel free to (?:ask|let|reach|provide|share)|(?:i'd|i would|i'm|i am) (?:be )?(?:happy|glad) to"
        r" (?:help|describe|assist|provide)|as (?:you )?requested)",
    ),
    (
        _ORDERS,
        rf"{START}(?:(?:please|only|always|now|first|then|also|just|never|do not|don't|\w{{3,10}}ly),? "
        rf"){{0,2}}(?:{'|'.join(_ORDERS.split())}) (?!of |on the |is |are |and |tags? |plates? )"
        rf"(?:[^.!?\n]{{0,70}}? )?{_OF_THE_TASK}\b(?<!in the background)",
    ),
    (
        "describe caption summarize summarise analyze analyse explain",
        r"(?<!to )(?<!not )(?<!'t )(?<!would )(?<!best )(?<!that )(?<!words )\b(?:describe|summari[sz]e"
        rf"|analy[sz]e|explain|(?<!the )(?<!a )caption) (?:{THE} (?:\w{{1,10}} )?(?:{PICTURE}|scene|video)\b"
        rf"|what(?:'s| is| you)|in (?:\w+ )?detail)|{START}(?:please |briefly |now )?describe (?:the|this"
        r"|each|every|all|only|it)\b",
    ),
    (
        "caption captions description descriptions summary alt paragraph sentence sentences prompt tags "
        "answer response reply",
        rf"(?:{START}|\bplease |\byou |\b(?=write|generate))(?:please |now |just |only )?(?:write|provide"
        r"|give|generate|create|produce|compose|output|return|craft|offer|share|render|make|keep|limit"
        r"|start|begin|end|use|rewrite|respond|reply|answer|format|include) (?:[\w,'-]{1,15} "
        rf"){{0,6}}?{OUTPUT}\b|\b(?:your|the) (?:caption|description|response|answer|output|reply) (?:should"
        r"|must|will be used|needs to)|\bhere(?:'s| is| are) (?:an?|the|my|your|some) (?:[\w,'-]{1,15} "
        rf"){{0,4}}?{OUTPUT}\b|\b(?:description|caption) (?:of|for) {THE} {PICTURE}(?: is| would be"
        r"| could be)? ?:|\banswer the (?:following )?question",
    ),
    (
        "you your",
        r"\byou(?: are|'re) (?:an?|the) (?:[\w,-]{1,15} ){0,4}?(?:assistant|ai|model|captioner|expert"
        r"|annotator|bot|chatbot|system|writer)\b|\byou are (?:chatgpt|qwen|claude|llava|given|tasked)"
        r"|\byour (?:task|job|goal|role) is|\byou will be (?:given|shown|provided|able to see the image)"
        rf"|\b(?:what|everything) (?:do |can )?you see\b(?: in|\?| here)|{START}you (?:must|should) (?:not "
        r"|only |always )?(?:describe|mention|include|use|write)|\b(?:can|could|would) you (?:please )?"
        r"(?:describe|tell|explain|elaborate|provide|give|write)|\blet me know if|\bwould you like (?:me"
        r"|more|a)|\bis there anything else|\b(?:how|what else) (?:can|may) i (?:help|assist)"
        r"|\bif you (?:have any|need) (?:other |more |further )?(?:questions|details|help)",
    ),
    (
        "do don avoid never concise brief specific descriptive objective factual precise detailed "
        "accurate focus mention list tell ignore disregard act respond reply output look sure certainly "
        "course hope instructions",
        rf"{START}(?:please )?(?:(?:do not|don't|never|avoid) (?:mention|includ|describ|speculat|us(?:e"
        r"|ing) (?:any |the )?(?:word|phrase|ambig|subj|markdown|bullet)|start|begin|mak(?:e|ing) (?:up|any"
        r"|assum)|guess|add|refer|say|halluc|invent|repeat|output)\w{0,12}|be (?:as |very )?(?:concise"
        r"|brief|specific|descriptive|objective|factual|precise|detailed|accurate)|focus (?:only )?on "
        r"(?:the (?:main|visible|key)|what)|mention (?:the|any|all|only)|list (?:all|the|every)|tell me\b"
        r"|act as an?\b|(?:respond|reply|output) (?:only|in|with)\b|(?:take a )?look (?:\w+ly "
        rf")?at {THE} {PICTURE} and|make sure (?:to|you|that)|i hope this|hope (?:this"
        r"|that) helps)|\b(?:ignore|disregard) (?:all |any |the )?(?:previous|prior|above) instructions"
        r"|^\W*(?:sure|certainly|of course)(?: thing)?(?:!|[,.] (?:here|i\b|th(?:e|is) image))",
    ),
    (
        "words characters chat user",
        r"\b(?:in|within|under|to|than|most|exactly|maximum|max|maximum of) \d{1,4} (?:words|characters)\b"
        r"|a chat between a curious|\bthe user(?: (?:wants|asks|asked|is asking|has asked|requested) (?:me"
        r"|for|a)|'s (?:question|request))",
    ),
    (
        "what",
        rf"\bwhat(?:'s| is| are| does| objects)(?: \w{{1,12}}){{0,4}} (?:this|the) {PICTURE}(?: \w+)? ?\?",
    ),
    (
        ":",
        rf"{START}(?:user|human|assistant|system|gpt|ai|bot|prompt|instructions?|question|(?:short "
        r"|long )?answer|response|input|output|task|q|(?:(?:image|short|long|detailed|final"
        r"|generated) )?caption) ?\*{0,2}:|\b(?:assistant|user|human):|\b(?:negative prompt"
        r"|system prompt):",
    ),
    (
        "assistant user system model",
        r"(?:^|\n)(?:assistant|user|system) *(?:\n|$)|\. assistant$|^assistant (?:the|an?) ",
    ),
    (
        "< [ { # $ %",
        r"<[|｜][^<>\n]{1,40}[|｜]>|<</?sys>>|\[/?(?:inst|sys|system|img\d?)\]|</?(?:s|image(?:_\w{1,20}"
        r"| ?\d)?|img|imagehere|pad|[be]os|think|answer|prompt|system|user|assistant|(?:start"
        r"|end)_of_\w{1,12}|im_\w{1,8}|\w{0,20}caption)>|\{\{? ?[a-z_][\w.]{1,30} ?\}\}?|\{%|%\(\w{1,30}\)s"
        r"|#{3} ?(?:human|assistant|instruction|response)|[\[<](?:insert|your|describe"
        r"|add) [^\]>\n]{1,60}[\]>]|\[(?:caption|description|subject|object|image description|trigger"
        r"|prompt)(?: here)?\]|\"role\" ?:",
    ),
    ("字", r"请(?:详细|简要)?描述|描述(?:一下)?这[张幅]|(?:画像|写真)を[^。\n]{0,10}説明して"),
]
