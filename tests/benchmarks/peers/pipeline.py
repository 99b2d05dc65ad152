"""A pipeline such as a user adds."""


class Tidy:
    def process_item(self, item):
        item["description"] = item["description"] and item["description"].strip()
        return item
