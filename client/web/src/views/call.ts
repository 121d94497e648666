// What Run and Check share: the call that they make, and the facts of a fault.
import { type Child, el } from "../dom";
import type { Diagnostic, Errand, Fault } from "../schema";
import { button } from "../widgets/controls";
import { type Host, whenTyped } from "./view";

export class CallInputs {
  readonly elements: HTMLInputElement[];
  private readonly name = el("input", { ariaLabel: "Function to call", spellcheck: false });
  private readonly arguments = el("input", { ariaLabel: "Arguments", className: "grow", spellcheck: false });

  constructor(
    private readonly host: Host,
    placeholders: [name: string, values: string],
  ) {
    const typed = whenTyped(host);
    [this.name.placeholder, this.arguments.placeholder] = placeholders;
    this.name.oninput = (): void => typed({ call_function: this.name.value });
    this.arguments.oninput = (): void => typed({ call_arguments: this.arguments.value });
    this.elements = [this.name, this.arguments];
  }

  /** Returns the request's fields for that call. */
  show(): Errand {
    const { call_function, call_arguments } = this.host.state();
    if (this.name.value !== call_function) this.name.value = call_function;
    if (this.arguments.value !== call_arguments) this.arguments.value = call_arguments;
    return {
      function: call_function.trim().replace(/^@/, "") || undefined,
      arguments: call_arguments.trim() || undefined,
    };
  }
}

export function factsOfFault(host: Host, { instruction, file, line }: Fault, finding?: Diagnostic): [string, Child][] {
  return [
    ["Instruction", instruction && el("code", {}, instruction)],
    ["Source", file && `${file}:${line}`],
    ["In the editor", finding?.located && button(`Line ${finding.line}`, () => host.reveal(finding))],
  ];
}
