import { STATUS_CODES } from 'node:http'
import { Denial, Problem, problemStatus } from '../protocol/errors.js'
import type { Reply } from '../protocol/types.js'

export type ProblemBody = Omit<Reply<'problem'>, 'title'>

export function describeError(error: unknown): ProblemBody {
  if (error instanceof Problem) return { status: problemStatus[error.code], code: error.code, detail: error.message }
  if (error instanceof Denial) {
    const { retryable, decision, message: detail } = error
    return { status: retryable ? 503 : 409, code: 'denied', detail, retryable, decision }
  }
  return {
    status: 500,
    code: 'internal',
    detail: "The gateway failed. Its log has the cause, under this reply's X-Request-Id.",
  }
}

export function problemResponse(problem: ProblemBody, requestId: string, retryAfterMs = 0): Response {
  const headers = {
    'content-type': 'application/problem+json',
    'x-request-id': requestId,
    ...(problem.status === 503 && { 'retry-after': String(Math.max(1, Math.ceil(retryAfterMs / 1000))) }),
    ...(problem.status === 401 && { 'www-authenticate': 'Bearer' }),
  }
  return new Response(JSON.stringify({ title: STATUS_CODES[problem.status], ...problem }), {
    status: problem.status,
    headers,
  })
}
