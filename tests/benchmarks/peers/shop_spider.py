"""A spider as anyone would write it, with a login, POSTs and cb_kwargs. It knows nothing of us."""

import scrapy


class ShopSpider(scrapy.Spider):
    name = "shop"

    async def start(self):
        yield scrapy.Request(f"{self.url}/login", self.log_in)

    def log_in(self, response):
        token = response.css("input[name=csrf]::attr(value)").get()
        form = {"csrf": token, "user": self.user, "password": self.password}
        yield scrapy.FormRequest(response.url, formdata=form, callback=self.account)

    def account(self, response):
        for category in response.css("option::attr(value)").getall():
            yield self.listing_request(category, page=1)

    def listing_request(self, category, page):
        return scrapy.FormRequest(
            f"{self.url}/products",
            formdata={"category": category, "page": str(page)},
            callback=self.listing,
            cb_kwargs={"category": category, "page": page},
        )

    def listing(self, response, category, page):
        place = {"category": category, "page": page}
        yield from response.follow_all(css="a.product", callback=self.product, cb_kwargs=place)
        if following := response.css("button[name=page]::attr(value)").get():
            yield self.listing_request(category, page=int(following))

    def product(self, response, category, page):
        yield {
            "id": int(response.url.rpartition("/")[2]),
            "category": category,
            "page": page,
            "name": response.css("h1::text").get(),
            "price": response.css(".price::text").get(),
            "description": response.css("p::text").get(),
        }
