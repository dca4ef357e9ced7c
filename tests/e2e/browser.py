"""Headless Chromium on pages from file://, which may neither log an error nor ask for anything."""

import json
import os
import shutil

import pytest


class Browser:
    def __init__(self):
        webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
        program, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not program or not driver:
            pytest.skip("chromium and chromedriver are not installed")
        options = webdriver.ChromeOptions()
        options.binary_location = program
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
        flags += " disable-component-update disable-sync disable-dev-shm-usage"
        flags += " disable-ipc-flooding-protection"
        flags += " no-sandbox" if os.geteuid() == 0 else ""
        for flag in flags.split():
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = webdriver.chrome.service.Service(driver)
        self.driver = webdriver.Chrome(service=service, options=options)
        self.webdriver = webdriver
        self.opened = set()
        self.driver.get("about:blank")
        self.problems()

    def open(self, path, view="", width=1280, height=900, dark=False):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        # With a new query it loads anew, even if only the view differs.
        address = f"{path.as_uri()}?{len(self.opened)}"
        self.opened.add(address)
        self.driver.get(f"{address}#{view}")

    def problems(self):
        """What was logged or requested since the last call."""
        found = [entry["message"] for entry in self.driver.get_log("browser")]
        for entry in self.driver.get_log("performance"):
            event = json.loads(entry["message"])["message"]
            if event["method"] == "Network.requestWillBeSent":
                address = event["params"]["request"]["url"]
                found += [] if address in self.opened else [f"requested {address}"]
        return found

    def js(self, code, *arguments):
        return self.driver.execute_script(code, *arguments)

    def texts(self, selector):
        """Of the elements that are shown, with each stretch of white space as one space."""
        code = """return [...document.querySelectorAll(arguments[0])]
                      .filter((e) => e.checkVisibility()).map((e) => e.innerText)"""
        return [" ".join(text.split()) for text in self.js(code, selector)]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def find(self, selector, text=""):
        """The first that holds the text."""
        code = """return [...document.querySelectorAll(arguments[0])]
                      .find((e) => e.textContent.includes(arguments[1]))"""
        element = self.js(code, selector, text)
        assert element, f"no {selector} holds '{text}'"
        return element

    def settle(self):
        """Waits for the events that the browser queues, such as popstate and close."""
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def click(self, selector, text=""):
        self.find(selector, text).click()
        self.settle()

    def wait_for(self, condition):
        """Waits for a JavaScript expression to hold, since history.go() takes effect later."""
        code = f"const poll = () => ({condition} ? arguments[0]() : setTimeout(poll)); poll()"
        self.driver.execute_async_script(code)
        self.settle()

    def back(self):
        self.driver.back()
        self.settle()

    def type(self, selector, text):
        box = self.find(selector)
        box.clear()
        box.send_keys(text)

    def on_first_screen(self, selector):
        """The texts of the elements that need no scrolling, of the page or of a part of it."""
        code = """return [...document.querySelectorAll(arguments[0])].filter((e) => {
                      const { left, top, width, bottom } = e.getBoundingClientRect();
                      return [top + 2, bottom - 2].every((y) =>
                          e.contains(document.elementFromPoint(left + width / 2, y)));
                  }).map((e) => e.innerText)"""
        return [" ".join(text.split()) for text in self.js(code, selector)]

    def press(self, *names):
        """Keys by Selenium's names, such as TAB; anything else is typed."""
        keys = [getattr(self.webdriver.Keys, name, name) for name in names]
        self.webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        self.settle()

    def focused(self):
        return " ".join(self.js("return document.activeElement.innerText").split())

    def style(self, selector, name):
        code = "return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]"
        return self.js(code, selector, name)
