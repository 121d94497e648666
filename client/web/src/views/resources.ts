// What kernels take of a GPU, before or after the passes, or why that cannot be told.
import { messageOf } from "../format";
import { Refusal } from "../http";
import { describeFailure, type Run } from "../run";
import type { Emit, Result } from "../schema";

export interface Resources {
  byKernel: Map<string, Record<string, number> | undefined>;
  /** The GPU that they were counted for, or why there are none. */
  note: string;
  /** The kind of output whose job failed. */
  failed?: Emit;
}

/** A kernel's own attribute beats the request's CPU, unless that replaces it. */
function gpuOf({ request, subject: { text } }: Run, { output }: Result): string {
  const cpuIn = (line = ""): string | undefined => /"target-cpu"="([^"]+)"/.exec(line)?.[1];
  const groups = new Map(Array.from(text.matchAll(/^attributes (#\d+) = .*/gm), ([line, name]) => [name, line]));
  const settled = /\.amdgcn_target "[^"]*--([^"]+)"/.exec(output?.text ?? "")?.[1];
  const fallback = request.cpu ?? (settled ? `${settled}, LLVM's default` : (cpuIn(text) ?? "LLVM's default GPU"));
  const stated = Array.from(
    request.retarget ? [] : text.matchAll(/^\s*define [^@\n]*_kernel .*/gm),
    ([line]) => cpuIn(line) ?? cpuIn(groups.get(/#\d+/.exec(line)?.[0])) ?? fallback,
  );
  return [...new Set(stated)].join(" and ") || fallback;
}

/** AMDGPU's code generator counts them, and for NVIDIA ptxas does. */
export async function countResources(run: Run, stage: "before" | "after"): Promise<Resources> {
  const byKernel: Resources["byKernel"] = new Map();
  const emit = run.triple?.startsWith("amdgcn") ? "asm" : run.triple?.startsWith("nvptx") ? "cubin" : undefined;
  if (!emit) return { byKernel, note: "Resources are counted only for the targets AMDGPU and NVPTX." };
  if (emit === "cubin" && !run.canEmit(emit))
    return { byKernel, note: "Resources could not be counted, since this server lacks NVIDIA's ptxas." };
  try {
    const result = await (stage === "after" ? run.after(emit) : run.variant({ emit, passes: undefined }));
    if (result.status !== "ok") {
      const namesGpu = run.request.cpu || run.subject.text.includes('"target-cpu"');
      const advice = namesGpu ? "" : " No GPU is named, so LLVM took its default. Choose one under “CPU”.";
      return { byKernel, note: `Resources could not be counted. ${describeFailure(result)}.${advice}`, failed: emit };
    }
    for (const { name, resources } of result.reports.kernels ?? []) byKernel.set(name, resources);
    return { byKernel, note: `Resources are counted for ${gpuOf(run, result)}.` };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { byKernel, note: `Resources could not be counted. ${messageOf(error)}` };
  }
}
