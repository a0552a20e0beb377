// The router over HTTP, with OpenAI's own client. It reads OPENAI_BASE_URL and OPENAI_API_KEY.
import OpenAI from "openai";

const model = process.argv[2] ?? "assistant";
const messages = [{ role: "user" as const, content: "Why is the sky blue?" }];
const openai = new OpenAI();

const { data, response } = await openai.chat.completions.create({ model, messages }).withResponse();
console.log(`answer (${response.headers.get("x-secondtake-verdict")}): ${data.choices[0].message.content}`);

console.log(`stream: ${await openai.chat.completions.stream({ model, messages }).finalContent()}`);

try {
  await openai.chat.completions.create({ model, messages, n: 2 });
} catch (error) {
  if (!(error instanceof OpenAI.BadRequestError)) throw error;
  console.log(`error (${error.param}): ${error.code}`);
}
