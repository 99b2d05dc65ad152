"""Which URLs belong to a crawl, and the key that each is known by. Imports no Scrapy."""

# The default BLOCKED_DOMAINS. It only keeps a roaming crawl from wandering in.
ADS_AND_SOCIAL = (
    *("adnxs.com", "amazon-adsystem.com", "criteo.com", "doubleclick.net"),
    *("google-analytics.com", "googleadservices.com", "googlesyndication.com"),
    *("googletagmanager.com", "outbrain.com", "taboola.com"),
    *("facebook.com", "instagram.com", "linkedin.com", "pinterest.com", "reddit.com"),
    *("t.co", "tiktok.com", "twitter.com", "whatsapp.com", "x.com", "youtu.be", "youtube.com"),
)
