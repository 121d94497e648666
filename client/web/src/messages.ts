// The server's words in the page's terms: labels in place of fields, and advice that a visitor can follow.
import { LABELS } from "./fields";
import { count, formatBytes, formatNumber, formatTime, sentence } from "./format";
import type { Trouble } from "./http";
import type { Fields, Info, Problem, Status } from "./schema";

const LIMIT_CODES = ["files_too_large", "output_too_large", "too_many_reductions"];
const LIMIT_FIELDS = ["timeout_ms", "memory_mb"];
/** Some fields are plain words too. They count as fields after these words, or where a problem names them. */
const FIELD_IN_TEXT = /('[^']*')|\b(set |give |leave |with |the field )?(?<![-\w])([a-z]+(?:_[a-z]+)*)(?![-\w])/g;

export function inPageTerms(text: string, field?: string): string {
  return text.replace(FIELD_IN_TEXT, (whole, quoted: string | undefined, lead: string | undefined, name: string) => {
    const isField = !quoted && Object.hasOwn(LABELS, name) && (lead || name.includes("_") || name === field);
    return isField ? `${lead ?? ""}“${LABELS[name as keyof Fields]}”` : whole;
  });
}

function isVisitor(info?: Info): boolean {
  return info?.caller.role === "anonymous";
}

function wayPastLimit(info?: Info): string {
  if (!isVisitor(info)) return "The server's operator can raise the limit.";
  return info?.tokens ? "Sign in with a token for higher limits." : "For more, run irmill on a machine of your own.";
}

function limitOf(amount: string, info?: Info): string {
  return `the limit of ${amount}${isVisitor(info) ? " for visitors" : ""}`;
}

export function tooLarge(what: string, limit: number, info: Info): string {
  const commandTakesMore = info.limits.max_body_bytes > info.limits.max_json_bytes;
  const advice = commandTakesMore ? "The irmill command takes larger modules." : wayPastLimit(info);
  return `${what} is larger than ${limitOf(formatBytes(limit), info)}. ${advice}`;
}

function describeRateLimit(sequel: string, info?: Info): string {
  const rate = info?.limits.requests_per_minute;
  const limit = rate ? limitOf(`${count(rate, "request")} a minute`, info) : "the server's limit on requests";
  return `You have reached ${limit}. ${sequel} ${info ? wayPastLimit(info) : ""}`;
}

export function explain({ code, message, hint, field }: Problem, info?: Info): string {
  const said = sentence(inPageTerms(message, field));
  const bytes = Number(/(\d+) bytes/.exec(message)?.[1]);
  if (code === "body_too_large" && info && bytes) return tooLarge("The request", bytes, info);
  if (code === "rate_limited" && message.includes("without a token"))
    return describeRateLimit("Try again in a moment.", info);
  if (code === "token_needed" || code === "invalid_token") return said;
  if (code === "unknown_crash" && info?.tokens)
    return `${said} A record shows only to tokens of its namespace, and a visitor's only to visitors.`;
  const isLimit = LIMIT_CODES.includes(code) || LIMIT_FIELDS.includes(field ?? "");
  if (isLimit && isVisitor(info)) return `${said} ${wayPastLimit(info)}`;
  return hint ? `${said} ${sentence(inPageTerms(hint, field))}` : said;
}

export function describeTrouble(trouble: Trouble, info?: Info): string {
  if (trouble === "away") return "The server does not answer. Your work is kept, and the page keeps trying.";
  if (trouble === "lost") return "The server lost the job. The page sends it again.";
  if (trouble === "busy") return "The server is busy. The page tries again in a moment.";
  return describeRateLimit("The page tries again in a moment.", info);
}

/** Which limit a job has met, and what can be done. Nothing for any other failure. */
export function describeJobLimit(status: Status, fields: Fields, info: Info): string | undefined {
  if (status !== "timeout" && status !== "memory") return undefined;
  const field = status === "timeout" ? "timeout_ms" : "memory_mb";
  const format = status === "timeout" ? formatTime : (mebibytes: number): string => `${formatNumber(mebibytes)} MiB`;
  const [limit, most] = [fields[field] ?? info.limits[`default_${field}`], info.limits[`max_${field}`]];
  if (limit >= most) return `It reached ${limitOf(format(limit), info)}. ${wayPastLimit(info)}`;
  return `The limit was ${format(limit)}. “${LABELS[field]}” under More raises it, up to ${format(most)}.`;
}
