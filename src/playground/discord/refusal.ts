/** An error as Discord would give it. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: number;

  constructor(status: number, code: number, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }

  toResponse(): Response {
    return Response.json({ message: this.message, code: this.code }, { status: this.status });
  }
}

export const INVALID_FORM = 50035;

export function invalid(what: string): Refusal {
  return new Refusal(400, INVALID_FORM, `Invalid Form Body: ${what}`);
}
