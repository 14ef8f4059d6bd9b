import asyncio
from functools import cache

import anthropic
import openai

from gatecell.integrations.anthropic import MessagesTools
from gatecell.integrations.loops import NeedsApproval
from gatecell.integrations.openai import ChatTools, ResponsesTools
from tests.integrations.agents import model_api
from tests.integrations.agents.scripts import Conversation


@cache
def _sdk(kind):
    return kind(base_url=model_api.address(), api_key="none", max_retries=0)


class _Loop(Conversation):
    def start(self, saved):
        self.tools = self.kind(self.client)
        self.history, self.response = saved or ([], None)

    def turn(self, script):
        self.history.append({"role": "user", "content": script})
        self.response, _ = self.ask()
        return self.go_on(True)

    def go_on(self, _):
        try:
            self.history += self.dispatch(self.response)
        except NeedsApproval:
            return None
        response, text = self.ask()
        assert self.dispatch(response) == []
        return text

    def dispatch(self, response):
        return self.tools.dispatch(response, run_id=self.run, wait=False)

    def save(self):
        return self.history, self.response.model_dump()


class Chat(_Loop):
    kind = ChatTools

    def ask(self):
        response = _sdk(openai.OpenAI).chat.completions.create(
            model="scripted", messages=self.history, tools=self.tools.definitions
        )
        self.history.append(response.choices[0].message.to_dict())
        return response, response.choices[0].message.content


class Responses(_Loop):
    kind = ResponsesTools

    def ask(self):
        response = _sdk(openai.OpenAI).responses.create(
            model="scripted", input=self.history, tools=self.tools.definitions
        )
        self.history += [item.to_dict() for item in response.output]
        return response, response.output_text

    def dispatch(self, response):
        return asyncio.run(self.tools.adispatch(response, run_id=self.run, wait=False))


class Messages(_Loop):
    kind = MessagesTools

    def ask(self):
        response = _sdk(anthropic.Anthropic).messages.create(
            model="scripted", max_tokens=100, messages=self.history, tools=self.tools.definitions
        )
        self.history.append({"role": "assistant", "content": response.to_dict()["content"]})
        return response, getattr(response.content[0], "text", None)
