/** What a report says that the backtest does not know. */
export interface ReportOptions {
  /** Whose demand it is: a file, a queue or a target. */
  name: string;
  /** Dollars a replica-hour. */
  price?: number | undefined;
  /** The demand was generated, and every form of the report says so. */
  generated?: boolean | undefined;
}
