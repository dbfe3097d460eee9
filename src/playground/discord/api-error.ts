/** An error response of Discord's API, with its HTTP status and Discord's error code. */
import { RESTJSONErrorCodes } from "discord-api-types/v10";

export class ApiError extends Error {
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

export function invalidFormBody(what: string): ApiError {
  return new ApiError(400, RESTJSONErrorCodes.InvalidFormBodyOrContentType, `Invalid Form Body: ${what}`);
}
