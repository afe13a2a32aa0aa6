# Made from src/api. After changing that, run: npx vitest run test/unit/api/documents -u
openapi: 3.1.0
info:
  title: forewarm
  version: "1"
  description: Targets, plans, decisions and overrides. See operate.md.
security:
  - sigv4: []
paths:
  /v1/targets:
    get:
      operationId: listTargets
      summary: List every target, in order of name
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TargetsReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/overrides:
    get:
      operationId: listOverrides
      summary: List every override that has not ended
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OverridesReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/targets:
    get:
      operationId: listNamespaceTargets
      summary: List the targets of a namespace
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TargetsReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/overrides:
    get:
      operationId: listNamespaceOverrides
      summary: List the overrides of a namespace
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OverridesReply"
        default:
          $ref: "#/components/responses/Problem"
    post:
      operationId: createNamespaceOverride
      summary: Scale or suspend every target of a namespace
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/key"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NamespaceOverrideRequest"
      responses:
        "200":
          description: An earlier request with this key made it
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        "201":
          description: Created
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/overrides/{id}:
    delete:
      operationId: cancelNamespaceOverride
      summary: Cancel an override of a whole namespace
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/targets/{name}:
    get:
      operationId: getTarget
      summary: Get what the last tick found and did
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/name"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TargetReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/targets/{name}/plan:
    get:
      operationId: getPlan
      summary: Get the forecast and the planned floor of the next 48 hours
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/name"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PlanReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/targets/{name}/decisions:
    get:
      operationId: listDecisions
      summary: List each change of floor or reason, newest first
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/to"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DecisionsReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/targets/{name}/record:
    get:
      operationId: getRecord
      summary: Get the demand, forecast, floor, replicas and backlog of each minute
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RecordReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/savings:
    get:
      operationId: listSavings
      summary: List the savings of every target that ran, also one that has left
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SavingsListReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/savings:
    get:
      operationId: listNamespaceSavings
      summary: List the savings of a namespace's targets
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SavingsListReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/targets/{name}/savings:
    get:
      operationId: getSavings
      summary: Get a target's savings, with the totals of each day
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SavingsReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/targets/{name}/overrides:
    get:
      operationId: listTargetOverrides
      summary: List a target's overrides, its namespace's, and any suspension of everything
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/name"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OverridesReply"
        default:
          $ref: "#/components/responses/Problem"
    post:
      operationId: createOverride
      summary: Hold, scale, suspend or exclude
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/key"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/OverrideRequest"
      responses:
        "200":
          description: An earlier request with this key made it
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        "201":
          description: Created
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/namespaces/{namespace}/targets/{name}/overrides/{id}:
    delete:
      operationId: cancelOverride
      summary: Cancel an override
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/suspensions:
    get:
      operationId: listSuspensions
      summary: List the suspensions of everything
      parameters: []
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OverridesReply"
        default:
          $ref: "#/components/responses/Problem"
    post:
      operationId: suspendEverything
      summary: Suspend every target
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/SuspensionRequest"
      responses:
        "200":
          description: An earlier request with this key made it
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        "201":
          description: Created
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        default:
          $ref: "#/components/responses/Problem"
  /v1/suspensions/{id}:
    delete:
      operationId: cancelSuspension
      summary: Cancel a suspension of everything
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangeReply"
        default:
          $ref: "#/components/responses/Problem"
components:
  securitySchemes:
    sigv4:
      type: apiKey
      in: header
      name: Authorization
      description: SigV4, for execute-api
      x-amazon-apigateway-authtype: awsSigv4
  parameters:
    namespace:
      name: namespace
      in: path
      required: true
      schema:
        type: string
    name:
      name: name
      in: path
      required: true
      schema:
        type: string
    id:
      name: id
      in: path
      required: true
      schema:
        type: string
    limit:
      name: limit
      in: query
      schema:
        type: integer
        minimum: 1
        maximum: 100
    cursor:
      name: cursor
      in: query
      description: The next of the page before
      schema:
        type: string
    from:
      name: from
      in: query
      description: "Default: a day before to"
      schema:
        type: string
        format: date-time
    to:
      name: to
      in: query
      description: "Only what came before this. Default: now"
      schema:
        type: string
        format: date-time
    key:
      name: Idempotency-Key
      in: header
      schema:
        type: string
        pattern: ^[!-~]{1,128}$
  responses:
    Problem:
      description: "An error, by status and code: 400 invalid, 401 unauthorized, 403 forbidden, 404 unknown-route, 404
        unknown-target, 404 unknown-override, 405 wrong-method, 409 key-reused, 409 overlapping-scale, 409
        too-many-overrides, 413 too-large, 415 not-json, 422 above-maximum, 429 too-many-writes, 500
        unreadable-overrides, 500 internal, 503 unavailable, 507 store-full"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
  schemas:
    Target:
      type: object
      properties:
        target:
          type: string
          description: NAMESPACE/NAME
        state:
          type: string
          description: "One of: at-base, raised, standing-down, waiting, paused, suspended, set-aside, failing"
        at:
          type: string
          format: date-time
        mode:
          type: string
          description: "One of: observe, active"
        base:
          type: integer
          minimum: 0
        floor:
          type: integer
          minimum: 0
          description: In observe mode, the floor that would have been set
        reason:
          type: string
          description: "One of: no-peak, peak-ahead, peak-now, steady-demand, quiet-window, demand-unknown, work-in-flight,
            buffer, spill-over, reserved-gpus, standing-down, too-little-history, no-demand, no-model, stale-model,
            throughput-unknown, hold, forecast-scaled, pool-budget, idle-budget, manual-raise, suspended, paused,
            set-aside, opted-out, failed"
        message:
          type: string
        overrideId:
          description: The override that settled the floor, if one did
          type: string
        ceiling:
          description: maxReplicaCount, or max-floor if that is lower
          type: integer
          minimum: 0
        readyReplicas:
          type: integer
          minimum: 0
        leadTime:
          description: Seconds
          type: number
        throughput:
          description: Messages a second for each replica
          type: number
        settings:
          description: The settings that floors rest on, by the name of their annotation
          type: object
          propertyNames:
            type: string
          additionalProperties:
            type: object
            properties:
              value:
                type: string
              origin:
                type: string
                description: "One of: annotated, measured, assumed"
              note:
                type: string
            required:
              - value
              - origin
        timezone:
          type: string
        nextChange:
          type: object
          properties:
            at:
              type: string
              format: date-time
            floor:
              type: integer
              minimum: 0
          required:
            - at
            - floor
        monthlyPeak:
          description: The learned monthly peak that is due first, and when it starts
          type: object
          properties:
            pattern:
              type: string
            at:
              type: string
              format: date-time
          required:
            - pattern
            - at
        warnings:
          type: array
          items:
            type: string
      required:
        - target
        - state
        - at
        - floor
        - reason
        - message
        - warnings
    Decision:
      type: object
      properties:
        at:
          type: string
          format: date-time
        mode:
          type: string
          description: "One of: observe, active"
        base:
          type: integer
          minimum: 0
        floor:
          type: integer
          minimum: 0
          description: In observe mode, the floor that would have been set
        reason:
          type: string
          description: "One of: no-peak, peak-ahead, peak-now, steady-demand, quiet-window, demand-unknown, work-in-flight,
            buffer, spill-over, reserved-gpus, standing-down, too-little-history, no-demand, no-model, stale-model,
            throughput-unknown, hold, forecast-scaled, pool-budget, idle-budget, manual-raise, suspended, paused,
            set-aside, opted-out, failed"
        message:
          type: string
      required:
        - at
        - floor
        - reason
        - message
    Override:
      type: object
      properties:
        id:
          type: string
        target:
          type: string
          description: NAMESPACE/NAME, NAMESPACE/* for a whole namespace, or * for the switch that suspends everything
        kind:
          type: string
          description: "One of: hold, scale, suspend, exclude"
        state:
          type: string
          description: "One of: scheduled, active, ended, cancelled"
        replicas:
          type: integer
          minimum: 0
        factor:
          type: number
        recurrence:
          type: object
          properties:
            cron:
              type: string
            timezone:
              type: string
            duration:
              type: number
          required:
            - cron
            - timezone
            - duration
        from:
          type: string
          format: date-time
        to:
          type: string
          format: date-time
        reason:
          type: string
        caller:
          type: string
          description: The IAM or Kubernetes identity that made it
        createdAt:
          type: string
          format: date-time
      required:
        - id
        - target
        - kind
        - state
        - from
        - to
        - reason
        - caller
        - createdAt
    OverrideRequest:
      oneOf:
        - type: object
          properties:
            reason:
              type: string
              maxLength: 200
            from:
              description: Now when absent. An exclusion with only a duration reaches back from now
              type: string
              format: date-time
            to:
              description: Give this or duration
              type: string
              format: date-time
            duration:
              description: Seconds, on the server's clock. Give this or to
              type: integer
              minimum: 60
              maximum: 31622400
            kind:
              type: string
              const: hold
            replicas:
              type: integer
              minimum: 1
            recurrence:
              type: object
              properties:
                cron:
                  type: string
                  maxLength: 200
                  description: Five fields. As the day of the month, L is the last day, and LW the last from Monday to Friday
                timezone:
                  type: string
                duration:
                  type: integer
                  minimum: 60
                  maximum: 2678400
                  description: Seconds, of each occurrence
              required:
                - cron
                - timezone
                - duration
              additionalProperties: false
          required:
            - reason
            - kind
            - replicas
          additionalProperties: false
        - type: object
          properties:
            reason:
              type: string
              maxLength: 200
            from:
              description: Now when absent. An exclusion with only a duration reaches back from now
              type: string
              format: date-time
            to:
              description: Give this or duration
              type: string
              format: date-time
            duration:
              description: Seconds, on the server's clock. Give this or to
              type: integer
              minimum: 60
              maximum: 31622400
            kind:
              type: string
              const: scale
            factor:
              type: number
              minimum: 0
              maximum: 100
            recurrence:
              type: object
              properties:
                cron:
                  type: string
                  maxLength: 200
                  description: Five fields. As the day of the month, L is the last day, and LW the last from Monday to Friday
                timezone:
                  type: string
                duration:
                  type: integer
                  minimum: 60
                  maximum: 2678400
                  description: Seconds, of each occurrence
              required:
                - cron
                - timezone
                - duration
              additionalProperties: false
          required:
            - reason
            - kind
            - factor
          additionalProperties: false
        - type: object
          properties:
            reason:
              type: string
              maxLength: 200
            from:
              description: Now when absent. An exclusion with only a duration reaches back from now
              type: string
              format: date-time
            to:
              description: Give this or duration
              type: string
              format: date-time
            duration:
              description: Seconds, on the server's clock. Give this or to
              type: integer
              minimum: 60
              maximum: 31622400
            kind:
              type: string
              const: suspend
          required:
            - reason
            - kind
          additionalProperties: false
        - type: object
          properties:
            reason:
              type: string
              maxLength: 200
            from:
              description: Now when absent. An exclusion with only a duration reaches back from now
              type: string
              format: date-time
            to:
              description: Give this or duration
              type: string
              format: date-time
            duration:
              description: Seconds, on the server's clock. Give this or to
              type: integer
              minimum: 60
              maximum: 31622400
            kind:
              type: string
              const: exclude
          required:
            - reason
            - kind
          additionalProperties: false
    NamespaceOverrideRequest:
      oneOf:
        - type: object
          properties:
            reason:
              type: string
              maxLength: 200
            from:
              description: Now when absent. An exclusion with only a duration reaches back from now
              type: string
              format: date-time
            to:
              description: Give this or duration
              type: string
              format: date-time
            duration:
              description: Seconds, on the server's clock. Give this or to
              type: integer
              minimum: 60
              maximum: 31622400
            kind:
              type: string
              const: scale
            factor:
              type: number
              minimum: 0
              maximum: 100
            recurrence:
              type: object
              properties:
                cron:
                  type: string
                  maxLength: 200
                  description: Five fields. As the day of the month, L is the last day, and LW the last from Monday to Friday
                timezone:
                  type: string
                duration:
                  type: integer
                  minimum: 60
                  maximum: 2678400
                  description: Seconds, of each occurrence
              required:
                - cron
                - timezone
                - duration
              additionalProperties: false
          required:
            - reason
            - kind
            - factor
          additionalProperties: false
        - type: object
          properties:
            reason:
              type: string
              maxLength: 200
            from:
              description: Now when absent. An exclusion with only a duration reaches back from now
              type: string
              format: date-time
            to:
              description: Give this or duration
              type: string
              format: date-time
            duration:
              description: Seconds, on the server's clock. Give this or to
              type: integer
              minimum: 60
              maximum: 31622400
            kind:
              type: string
              const: suspend
          required:
            - reason
            - kind
          additionalProperties: false
    SuspensionRequest:
      type: object
      properties:
        reason:
          type: string
          maxLength: 200
        from:
          description: Now when absent. An exclusion with only a duration reaches back from now
          type: string
          format: date-time
        to:
          description: Give this or duration
          type: string
          format: date-time
        duration:
          description: Seconds, on the server's clock. Give this or to
          type: integer
          minimum: 60
          maximum: 31622400
        kind:
          default: suspend
          type: string
          const: suspend
      required:
        - reason
      additionalProperties: false
    TargetsReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        next:
          description: The cursor of the next page, if there may be one
          type: string
        targets:
          type: array
          items:
            $ref: "#/components/schemas/Target"
      required:
        - now
        - targets
    TargetReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        target:
          $ref: "#/components/schemas/Target"
      required:
        - now
        - target
    PlanReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        fittedAt:
          type: string
          format: date-time
        forecast:
          type: array
          items:
            type: object
            properties:
              at:
                type: string
                format: date-time
              p10:
                type: number
              p50:
                type: number
              p90:
                type: number
            required:
              - at
              - p10
              - p50
              - p90
          description: Arrivals a second, before any scale factor. Empty while there is no forecast
        floors:
          type: array
          items:
            type: object
            properties:
              at:
                type: string
                format: date-time
              floor:
                type: integer
                minimum: 0
              wanted:
                type: number
            required:
              - at
              - floor
              - wanted
          description: Each holds until the next, with overrides applied. wanted is before the base and the ceiling
      required:
        - now
        - forecast
        - floors
    DecisionsReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        next:
          description: The cursor of the next page, if there may be one
          type: string
        decisions:
          type: array
          items:
            $ref: "#/components/schemas/Decision"
      required:
        - now
        - decisions
    RecordReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        start:
          description: Each list has one value a minute from here, and null where nothing was recorded
          type: string
          format: date-time
        step:
          type: number
          const: 60
          description: Seconds
        demand:
          type: array
          items:
            type:
              - number
              - "null"
          description: Arrivals a second
        p50:
          type: array
          items:
            type:
              - number
              - "null"
          description: "The most arrivals a second that were expected within one lead time: the median"
        p90:
          type: array
          items:
            type:
              - number
              - "null"
          description: "The same: the 90th percentile"
        leadTime:
          type: array
          items:
            type:
              - number
              - "null"
          description: Seconds
        floor:
          type: array
          items:
            type:
              - number
              - "null"
          description: In observe mode, the floor that would have been set
        replicas:
          type: array
          items:
            type:
              - number
              - "null"
          description: Pods, Ready or not
        ready:
          type: array
          items:
            type:
              - number
              - "null"
          description: Ready pods
        backlog:
          type: array
          items:
            type:
              - number
              - "null"
          description: Requests waiting
        nodes:
          type: array
          items:
            type:
              - number
              - "null"
          description: Nodes in use, with pods-per-node. One that targets share is split among them
        poolGpus:
          type: array
          items:
            type:
              - number
              - "null"
          description: The GPUs that its whole pool used, where some are reserved
        setups:
          type: array
          items:
            type: object
            properties:
              from:
                type: string
                format: date-time
              mode:
                type: string
                enum:
                  - observe
                  - active
                  - paused
              price:
                type: number
              minimum:
                type: number
              reservation:
                type: object
                properties:
                  pool:
                    type: string
                  gpus:
                    type: number
                  gpusPerReplica:
                    type: number
                required:
                  - pool
                  - gpus
                  - gpusPerReplica
              settings:
                type: object
                propertyNames:
                  type: string
                additionalProperties: {}
                description: What forewarm savings simulates with. Its fields may change
            required:
              - from
              - mode
              - settings
          description: Each holds until the next
      required:
        - now
        - start
        - step
        - demand
        - p50
        - p90
        - leadTime
        - floor
        - replicas
        - ready
        - backlog
        - nodes
        - poolGpus
        - setups
    Savings:
      type: object
      properties:
        mode:
          type: string
          enum:
            - active
            - observe
        from:
          type: string
        to:
          type: string
        recordedHours:
          type: number
        coverage:
          type: number
        outcome:
          type: string
          enum:
            - gain
            - loss
            - unclear
        basis:
          type: string
          enum:
            - assumed
            - checked
            - contradicted
        savedHours:
          type: number
        reservedHours:
          type: number
        errorHours:
          type: number
        estimatedDollars:
          type:
            - number
            - "null"
        errorDollars:
          type:
            - number
            - "null"
        savedDollars:
          type:
            - number
            - "null"
        idleHours:
          type: number
        keda:
          type: object
          properties:
            replicaHours:
              type: number
            lateShare:
              type: number
            peaksMet:
              type: number
            peaksMissed:
              type: number
          required:
            - replicaHours
            - lateShare
            - peaksMet
            - peaksMissed
        forewarm:
          type: object
          properties:
            replicaHours:
              type: number
            lateShare:
              type: number
            peaksMet:
              type: number
            peaksMissed:
              type: number
          required:
            - replicaHours
            - lateShare
            - peaksMet
            - peaksMissed
        check:
          type: object
          properties:
            observedHours:
              type: number
            simulatedHours:
              type: number
          required:
            - observedHours
            - simulatedHours
        unmodelled:
          type: array
          items:
            type: string
      required:
        - mode
        - from
        - to
        - recordedHours
        - coverage
        - outcome
        - basis
        - savedHours
        - reservedHours
        - errorHours
        - estimatedDollars
        - errorDollars
        - savedDollars
        - idleHours
        - keda
        - forewarm
        - check
        - unmodelled
    SavingsListReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        targets:
          type: array
          items:
            type: object
            properties:
              target:
                type: string
              savings:
                type: array
                items:
                  $ref: "#/components/schemas/Savings"
                description: The sums of the totalled UTC days within the period, for each mode
              pool:
                description: Its pool, if that has a reservation
                type: string
            required:
              - target
              - savings
        next:
          type: string
      required:
        - now
        - targets
    SavingsReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        target:
          type: string
        savings:
          type: array
          items:
            $ref: "#/components/schemas/Savings"
          description: The sums of the totalled UTC days within the period, for each mode
        totalledTo:
          description: What came after this is only in the record
          type: string
          format: date-time
        days:
          type: array
          items:
            type: object
            properties:
              mode:
                type: string
                enum:
                  - active
                  - observe
              from:
                type: number
                description: Seconds since 1970
              to:
                type: number
              timezone:
                type: string
              price:
                description: Dollars a replica-hour
                type: number
              recordedHours:
                type: number
              keda:
                type: object
                properties:
                  replicaHours:
                    type: number
                  arrived:
                    type: number
                  late:
                    type: number
                  peaksMet:
                    type: number
                  peaksMissed:
                    type: number
                required:
                  - replicaHours
                  - arrived
                  - late
                  - peaksMet
                  - peaksMissed
              forewarm:
                type: object
                properties:
                  replicaHours:
                    type: number
                  arrived:
                    type: number
                  late:
                    type: number
                  peaksMet:
                    type: number
                  peaksMissed:
                    type: number
                required:
                  - replicaHours
                  - arrived
                  - late
                  - peaksMet
                  - peaksMissed
              reservedHours:
                type: number
                description: The part of the difference between the two that lay within a reservation
              idleHours:
                type: number
              check:
                type: object
                properties:
                  observedHours:
                    type: number
                  simulatedHours:
                    type: number
                required:
                  - observedHours
                  - simulatedHours
              error:
                type: object
                properties:
                  bill:
                    type: number
                  metricAge:
                    type: number
                  variance:
                    type: number
                required:
                  - bill
                  - metricAge
                  - variance
                description: "In replica-hours: the simulator less what ran, the effect of a metric's age, and the variance of chance"
              unmodelled:
                type: array
                items:
                  type: string
              missedPeaks:
                type: array
                items:
                  type: object
                  properties:
                    at:
                      type: number
                    needed:
                      type: number
                      description: Its highest demand, in replicas
                    ready:
                      type: number
                      description: The Ready pods when it began
                    lateShare:
                      type: number
                  required:
                    - at
                    - needed
                    - ready
                    - lateShare
            required:
              - mode
              - from
              - to
              - timezone
              - recordedHours
              - keda
              - forewarm
              - reservedHours
              - idleHours
              - check
              - error
              - unmodelled
              - missedPeaks
          description: A day has one entry for each configuration that was in force in it
      required:
        - now
        - target
        - savings
        - days
    OverridesReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        next:
          description: The cursor of the next page, if there may be one
          type: string
        overrides:
          type: array
          items:
            $ref: "#/components/schemas/Override"
      required:
        - now
        - overrides
    ChangeReply:
      type: object
      properties:
        now:
          description: The server's clock
          type: string
          format: date-time
        override:
          $ref: "#/components/schemas/Override"
        changed:
          type: boolean
          description: False when an earlier request had done the same
        schedule:
          description: For a new override that recurs
          type: object
          properties:
            next:
              type: array
              items:
                type: string
                format: date-time
              description: The first five starts
            count:
              type: integer
              minimum: 0
              description: How often it occurs from now to its end
            hours:
              type: number
              description: How long it is in force from now to its end
            replicaHours:
              description: What it asks for in those hours. For a factor, an estimate from the forecast of the next two days
              type: number
          required:
            - next
            - count
            - hours
        applies:
          type: string
          description: "One of: now, next-tick"
        warnings:
          type: array
          items:
            type: string
      required:
        - now
        - override
        - changed
        - applies
        - warnings
    Problem:
      type: object
      properties:
        title:
          type: string
        status:
          type: integer
        code:
          type: string
        detail:
          type: string
        field:
          description: The field, parameter or header at fault
          type: string
      required:
        - title
        - status
        - code
        - detail
