"""What web pages, stock agencies and cameras write in the place of a caption."""

from capscope.metrics.defects.phrasebook import END, PICTURE, START, Wordings

# A credit may follow a dash.
_START = rf"(?:{START}|(?<=[-–—] ))"
_AGENCIES = (
    r"shutterstock|getty ?images|istock(?:photo)?|alamy|dreamstime|depositphotos|123rf|adobe stock|fotolia"
    r"|bigstock(?:photo)?|freepik|unsplash|pexels|pixabay|vectorstock|canstock(?:photo)?|can stock photo"
    r"|stocksy|vecteezy|pond5|pngtree|featurepics|colourbox|agefotostock|superstock|masterfile|rawpixel"
    r"|wikimedia commons|photobucket|picfair|storyblocks|envato"
)
_FILE_TYPES = "jpe?g|png|gif|webp|bmp|tiff?|heic|heif|svg|avif|cr2|nef|dng|arw|psd|jfif|mp4|pdf|html?"

BOILERPLATE: Wordings = [
    (
        "reuters afp ap epa nurphoto corbis photography :",
        r"[(/|:] ?(?:reuters|afp|ap|epa|nurphoto|corbis)\b|\b(?:ap photo|reuters/|afp via)"
        rf"|{_START}photo(?:graph)?(?:er|y)? ?: (?!an? |the |two )\w|(?<=[.|–-] )(?!\w* ?(?:and white|street"
        r"|aerial|food|macro|nature|\w+ly) )\w{2,15} \w{2,15} photography\W*$",
    ),
    (
        "eps eps10 licensing buy order prints purchase copy reproduce distribute sample proof preview "
        "reposted repost sponsored advertisement views tap swipe watermark @",
        rf"\b(?:buy|order|purchase|license) this (?:\w{{1,8}} )?(?:{PICTURE}|print|item|poster)"
        rf"|\bprints? available|\bfor licensing\b|\beps ?(?:8|10)\b|{_START}(?:(?:do not (?:copy|reproduce"
        rf"|distribute|repost)|sample|proof|(?:for )?preview(?: only)?|sponsored|advertisement){END}(?<!\n)"
        r"|(?:tap|swipe) (?:to|for|up|left)\b|(?:via |by )?@\w{3,30}\W*$)|\b(?:remove|without) watermark"
        r"|\b[\w.]{2,30}@\w{2,30}\.[a-z]{2,4}\b",
    ),
    (
        "stock royalty",
        r"(?<!like a )(?<!be a )(?<!likely a )(?<!possibly a )(?<!of a )(?<!for a )(?<!of )\bstock[ -]"
        r"(?:photo(?:graph)?s?|photography|images?|pictures?|illustrations?|vectors?|footage|videos?"
        r"|fotos?)\b(?![ -](?:style|aesthetic|look|feel))|\broyalty[ -]free",
    ),
    (
        "shutterstock getty gettyimages istock istockphoto alamy dreamstime depositphotos 123rf adobe "
        "fotolia bigstock bigstockphoto freepik unsplash pexels pixabay vectorstock canstock "
        "canstockphoto stocksy vecteezy pond5 pngtree featurepics colourbox agefotostock superstock "
        "masterfile rawpixel wikimedia photobucket picfair storyblocks envato",
        rf"\b(?:{_AGENCIES})\b",
    ),
    (
        "© copyright copyrighted rights licensed license licence cc c permission editorial",
        r"©|\(c\) ?(?:\d{4}|by\b)|\bcopyright(?:ed)?(?: ?[:(]| \d{4}| by\b| protected| (?!symbol|sign"
        rf"|notice|mark|info|text|logo|law|and|stamp|label|date|watermark)\w+(?: \w+){{0,2}}{END})"
        r"|\b(?:subject to|protected by) copyright|\b(?:all|some) rights reserved|\bcc[ -](?:by|0)\b"
        r"|\blicensed under|\b(?:used|reproduced) (?:with|by|under) (?:permission|licen)"
        r"|\beditorial use only|\bwithout (?:\w+ )?permission" + END,
    ),
    (
        "credit credits courtesy source via",
        rf"\b{PICTURE} (?:credits?\b(?! card)|courtesy\b|source ?:|via\b)|{_START}(?:(?:credits?|source) ?:"
        r"|courtesy of)",
    ),
    (
        "by",
        rf"(?=[pius]){_START}(?:photo(?:graph)?(?:y|ed)?|image|picture|illustration|uploaded|posted"
        r"|submitted) by (?!an? |the )\w",
    ),
    (
        "click download subscribe buy shop shipping follow visit pin pinterest flickr instagram ebay etsy "
        "amazon youtube wikipedia tripadvisor yelp houzz tumblr reddit deviantart artstation redbubble "
        "zazzle aliexpress alibaba facebook twitter imgur read enlarge wallpaper wallpapers",
        r"\bclick (?:here|to (?:enlarge|view|zoom|see|download|expand)|(?:on )?(?:the |this )?(?:image|link"
        rf"|photo|picture|thumbnail)|for )|{_START}(?:download (?:this|now|free|high|the|a free)"
        r"|subscribe (?:to|now|for)|(?:buy|shop|order) now|follow (?:us|me) (?:on|for)|visit (?:our|my|us)"
        r"|read more|pin (?:by|on|it)\b)|\bfree (?:download|shipping)\b|\bfind this pin|[|–—-] (?:pinterest"
        r"|flickr|instagram|ebay|etsy|amazon|youtube|wikipedia|tripadvisor|yelp|houzz|tumblr|reddit"
        r"|deviantart|artstation|redbubble|zazzle|aliexpress|alibaba|facebook|twitter|imgur)\b"
        r"|\bhd wallpapers?\b|\bdownload (?:image|photo|now)\b",
    ),
    (
        ". : @",
        rf"(?<=[\w)])\.(?:{_FILE_TYPES})\b|\bhttps?://\S{{1,60}}|\bwww\.[\w.-]{{2,60}}|\bdata:image/"
        r"|\b[\w-]{2,40}\.(?:com|org|net|co\.uk|edu|gov|io|de|ru)\b",
    ),
    (
        "0",
        r"\b(?:img|dsc[fn]?|_dsc|_mg|dji|pxl|gopr|mvimg|pict|imgp|cimg|sam|dcim)[_-]?\d{3,}|\b(?:img"
        r"|dsc[fn]?) \d{4}|\b(?:image|photo|pic|file|frame|scan)[_-]\d{3,}|\bp\d{7}\b|\bscreen ?shot[ "
        r"_]\d{4}-\d\d|\bwhatsapp image \d|\b(?:image|photo|stock|file|item) (?:id|no|number"
        r"|#)\W{0,3}\w{0,6}\d{4}|\bcoco_(?:train|val|test)\d{4}",
    ),
    (
        "available found contain goes lorem here automatically unavailable provided",
        rf"\bno (?:\w{{1,10}} )?(?:description|caption|alt[ -]text|{PICTURE}|preview|title)(?: text)? (?:is "
        rf")?(?:available|found|provided)|{_START}(?:{PICTURE}|description|caption|preview) (?:is )?(?:not "
        r"(?:available|found)|unavailable)|\bimage may contain ?:|\b(?:caption|description|text"
        r"|title) goes here|\blorem ipsum dolor|\b(?:enter|insert|add|type) (?:an? |your "
        r"|image )?(?:caption|description)(?: here)|\bdescription automatically generated",
    ),
    ("watermark", rf"^\W*watermark(?:ed)?\W*$|{_START}(?:sample )?watermark ?:"),
]

# All that a caption says, as plain words with single spaces.
PLACEHOLDER = (
    r"(?:(?:an?|the|my|no|new|default|sample|test|untitled|placeholder|featured|product|blank|missing"
    rf"|embedded|related|post|thumbnail|alt|empty) )?(?:{PICTURE}|img|caption|description|title|alt|alt text"
    r"|text|file|thumbnail|placeholder|untitled|figure|fig|slide|attachment|screenshot|preview|design"
    r"|comment|data)(?: (?:here|text|title|caption|description|missing|placeholder|coming soon))?"
    r"(?: ?\d{1,12}){0,3}|n a|na|nan|none|null|nil|undefined|unknown|tbd|todo|test|default"
    r"|not available|not applicable|unavailable|loading|coming soon|object object|lorem ipsum|unk|asdf"
    r"|x{3,9}|true|false|string|(?:olympus|konica minolta|minolta|sanyo|samsung|kodak) digital (?:still "
    r")?camera|sony dsc|(?=[a-f]{0,20}\d)[\da-f]{16,64}|[\da-f]{8}(?: [\da-f]{4}){3} "
    r"[\da-f]{12}|\d{5,20}(?: [\da-f]{1,20}){0,4}"
)
