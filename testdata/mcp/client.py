"""Calls each tool at a URL with the Python client, and prints what it accepts or throws."""

import asyncio
import json
import sys

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def main(url):
    got = {}
    async with streamable_http_client(url) as (read, write, _), ClientSession(read, write) as session:
        await session.initialize()
        for tool in (await session.list_tools()).tools:
            try:
                result = (await session.call_tool(tool.name, {})).structuredContent
            except Exception as error:
                result = str(error)
            got[tool.name] = {"schema": tool.outputSchema, "result": result}
    print(json.dumps(got))


asyncio.run(main(sys.argv[1]))
