openapi: 3.1.0
info: {title: Billing, version: "1"}
paths:
  /tenants/{tenant}/refunds:
    post:
      operationId: refund
      summary: Refund all or part of an order. An order can have only one refund.
      parameters:
        - {name: tenant, in: path, required: true, schema: {type: string}}
        - {name: Idempotency-Key, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order_id, cents, requested_by]
              properties:
                order_id: {type: string, pattern: "^A-[1-9][0-9]*$"}
                cents: {type: integer, minimum: 1}
                requested_by: {type: string}
      responses:
        "200": {description: The refund was paid.}
        "422": {description: The tenant has no such order or it cost less.}
