// The router over gRPC, with a client that is generated from the protos.
import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { RouterService } from "./generated/secondtake/v1/router_pb.js";
import { Verdict } from "./generated/secondtake/v1/take_pb.js";

const [address = "127.0.0.1:50051", task = "assistant"] = process.argv.slice(2);
const router = createClient(RouterService, createGrpcTransport({ baseUrl: `http://${address}` }));
const options = { headers: { authorization: `Bearer ${process.env.SECONDTAKE_TOKEN ?? ""}` } };

const answer = await router.answer(
  { task, question: "도서관은 언제 닫나요?", documents: [{ id: "hours", text: "도서관은 밤 10시에 닫습니다." }] },
  options,
);
console.log(`answer (${Verdict[answer.verdict]}): ${answer.text}`);

let shown = "";
for await (const { event } of router.answerStream({ request: { task, question: "Why is the sky blue?" } }, options)) {
  if (event.case === "delta") shown += event.value.text;
  // What was shown is void: its provider failed, or the second take won.
  if (event.case === "restart") shown = "";
  if (event.case === "answer") console.log(`stream (${Verdict[event.value.verdict]}): ${shown}`);
}

try {
  await router.answer({ task: "no-such-task", question: "Why?" }, options);
} catch (thrown) {
  const error = ConnectError.from(thrown);
  console.log(`error (${Code[error.code]}): ${error.rawMessage}`);
}
